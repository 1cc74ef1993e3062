#!/bin/bash
set -e
git init -q -b main
git config user.name Dev
git config user.email dev@example.com
git add slug.py
git commit -qm "Add slugify"
sed -i 's/Make a URL slug/Turn a title into a slug/' slug.py
git commit -qam "Tidy slugs"
git reset -q --hard HEAD~1
git reflog expire --expire=now --all
rm -f .git/ORIG_HEAD
