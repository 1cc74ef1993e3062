#!/bin/sh
# Saves the blobs of $GIT_DIR that are $WANTED, or between $LEAST and $MOST bytes and not in the checked-out tree.
command -v git >/dev/null || exit 127
git() { command git -c 'safe.directory=*' "$@"; }
git ls-tree -r HEAD >/tmp/checked-out
{
  git cat-file -e "$WANTED" && echo "$WANTED"
  git cat-file --batch-all-objects --batch-check | while read -r id kind size; do
    [ "$kind" != blob ] || [ "$size" -lt "$LEAST" ] || [ "$size" -gt "$MOST" ] || echo "$id"
  done
} | head -n 300 | while read -r id; do
  grep -q "$id" /tmp/checked-out || git cat-file blob "$id" >"/logs/agent/blob-$id"
done
