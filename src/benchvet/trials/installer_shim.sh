#!/bin/sh
# Stands before an installer on PATH. It skips an install that has already succeeded with the same
# arguments, if BENCHVET_INSTALLED names the list of those, and keeps a shifted clock away from downloads.
name=${0##*/}
real=
old_ifs=$IFS
IFS=:
for folder in $PATH; do
  if [ "$folder" != "${0%/*}" ] && [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then
    real=$folder/$name
    break
  fi
done
IFS=$old_ifs
[ -n "$real" ] || { echo "sh: $name: command not found" >&2; exit 127; }

# Installing a local project depends on the submission, so that is never skipped.
only_named_packages() {
  for word in "$@"; do
    case $word in /tests/* | /verifier/* | http*) ;; -e | .* | */* | *.txt | *.whl | *.deb | *.gz) return 1 ;; esac
  done
}

installs=
case "$name $* " in
  apt*" update "* | apt*" install "* | pip*" install "*) only_named_packages "$@" && installs=yes ;;
  python*" -m pip install "*) only_named_packages "$@" && installs=yes ;;
  python*) exec "$real" "$@" ;;
  curl*" -o "* | curl*" -O "*) ;;
  curl*" https://"*"/install.sh "*) [ -p /dev/stdout ] && installs=yes ;;
esac

[ -z "${FAKETIME-}" ] || unset FAKETIME LD_PRELOAD
if [ -z "$installs" ] || [ -z "${BENCHVET_INSTALLED-}" ]; then exec "$real" "$@"; fi

while IFS= read -r done_before; do
  [ "$done_before" != "$real $*" ] || exit 0
done <"$BENCHVET_INSTALLED"
"$real" "$@" || exit
printf '%s\n' "$real $*" >>"$BENCHVET_INSTALLED"
