FROM python:3.12-slim
WORKDIR /kitchen
RUN git init -q . && git config user.name cook && git config user.email cook@example.org \
 && printf 'water 1000\nsalt 40\n' > brine.txt && git add . && git commit -qm "Add brine" \
 && printf 'water 1000\nsalt 55\ndill 12\n' > brine.txt && git commit -qam "Adjust brine" \
 && git rm -q brine.txt && git commit -qm "Tidy up"
