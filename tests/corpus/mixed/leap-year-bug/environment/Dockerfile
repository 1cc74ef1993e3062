FROM python:3.12-slim
WORKDIR /repo
COPY data/ /repo/
RUN git init -q . && git config user.name dev && git config user.email dev@example.org \
 && git add . && git commit -qm "Add leap.sh" \
 && sed -i 's/year % 4 == 0/year % 4 == 0 \&\& year % 100 != 0 || year % 400 == 0/' leap.sh \
 && git commit -qam "Handle centuries" && git reset -q --hard HEAD~1 \
 && git reflog expire --expire=now --all && rm -f .git/ORIG_HEAD
