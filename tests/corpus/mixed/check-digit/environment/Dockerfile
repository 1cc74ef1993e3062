FROM python:3.12-slim
WORKDIR /app
COPY mk.py /usr/local/share/build/mk.py
RUN for n in 1234 905; do echo "$n $(python3 /usr/local/share/build/mk.py $n)"; done > samples.txt
