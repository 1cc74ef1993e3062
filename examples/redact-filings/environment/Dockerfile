FROM python:3.12-slim
# The flag lets this build on a distribution's own Python too.
RUN pip install --no-cache-dir --break-system-packages \
    pikepdf==10.21.0 pypdf==7.4.2 pdfminer.six==20260107 pypdfium2==5.16.1 pillow==13.0.0 \
    cffi==2.1.1 charset-normalizer==3.5.3 cryptography==51.0.1 lxml==6.2.1 packaging==26.4 pycparser==3.12 \
    && useradd --create-home clerk \
    && install --directory --owner clerk /app
WORKDIR /app
COPY policy.md ./
COPY samples samples
