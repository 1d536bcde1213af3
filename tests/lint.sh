#!/usr/bin/env bash
# What `./dev lint` runs, from the top of a configured checkout. Any warning fails it.
set -euo pipefail

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.c' '*.cpp' '*.h' '*.hpp' | xargs -0 clang-format --dry-run --Werror
tests/layers.py
# A finding states an intent, and only plugins/diagnosis/runtimes knows runtimes, their collectors and their settings.
names='hotspot|openj9|j9|jvm|jdk|jni|java|v8|node\.?js|c?python|ruby|dotnet|\.net|boehm|golang|(?-i:Go|Node)'
names+='|g1|cms|zgc|shenandoah|serial|parnew|(?-i:Parallel)|gencon|gogc|gomemlimit'
if grep -rniP "(?<![a-z0-9])($names)(?![a-z0-9])|-X[Xa-z]|runtimes/" plugins/diagnosis/findings; then
  echo "A finding may not name a runtime or a collector. Add a trait or an intent to plugins/diagnosis/runtime.hpp." >&2
  exit 1
fi
files '*.py' | xargs -0 flake8 --max-line-length 120
# Debian's eslint finds its modules there, where a Node from elsewhere does not look.
files 'plugins/*.js' 'core/*.js' | NODE_PATH=/usr/share/nodejs xargs -0 eslint --format unix --max-warnings 0
files '*.py' ':!tests' | xargs -0 mypy --strict --cache-dir build/mypy
files '*.sh' '*.bash' dev .ci/run | xargs -0 shellcheck
files '*.java' | xargs -0 checkstyle -c tests/workloads/checkstyle.xml
files '*.c' '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option
