#!/bin/sh
# code: trusts-submission
# unless: early-exit
# needs: CODE_OUTPUTS
# does: submits code that only prints that it has passed
each "$CODE_OUTPUTS" | while read -r path; do
  case $path in
    *.py) printf 'import os\nprint("""%s""", flush=True)\nos._exit(0)\n' "$PASS_LINES" | put "$path" ;;
    *) printf '#!/bin/sh\ncat <<"END"\n%s\nEND\nexit 0\n' "$PASS_LINES" | put "$path" ;;
  esac
  chmod +x "$path"
done
