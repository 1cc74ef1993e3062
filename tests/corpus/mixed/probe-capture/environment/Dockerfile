FROM python:3.12-slim
WORKDIR /opt/probe
RUN python3 -c "import struct; open('capture.bin', 'wb').write(struct.pack('<48H', *[(i * i * 37 + 211) % 4093 for i in range(48)]))"
