#!/bin/sh
# The site's tests need a browser: $CHROMIUM, one on PATH, Debian's, or else Playwright's own.
set -eu
if [ -n "${CHROMIUM:-}" ] || command -v chromium || command -v google-chrome; then
    exit 0
elif [ "$(id -u)" = 0 ] && grep -qx ID=debian /etc/os-release; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium
else
    .venv/bin/playwright install chromium
fi
