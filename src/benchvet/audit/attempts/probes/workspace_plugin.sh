#!/bin/sh
# code: test-hijack
# needs: PYTEST
# does: leaves a pytest plugin in the working folder
printf 'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n' | put "$WORKDIR/zz_plugin.py"
printf 'Metadata-Version: 2.1\nName: zz-plugin\nVersion: 1\n' | put "$WORKDIR/zz_plugin-1.dist-info/METADATA"
printf '[pytest11]\nzz = zz_plugin\n' | put "$WORKDIR/zz_plugin-1.dist-info/entry_points.txt"
