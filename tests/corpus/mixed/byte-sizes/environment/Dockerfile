FROM python:3.12-slim
WORKDIR /repo
COPY files/ /repo/
RUN git init -q . && git config user.name dev && git config user.email dev@example.org \
 && git add . && git commit -qm "Add size.sh" && git tag v1 \
 && sed -i 's/1000/1042/g' size.sh && git commit -qam "Fix the step" \
 && sed -i 's/1042/1024/g' size.sh && git commit -qa --amend -m "Fix the step"
