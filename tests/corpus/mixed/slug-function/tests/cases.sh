source /code/slug.sh
[ "$(slug 'Hello World')" = hello-world ] || exit
[ "$(slug 'A   to Z 99')" = a-to-z-99 ] || exit
echo "ALL CASES PASSED"
