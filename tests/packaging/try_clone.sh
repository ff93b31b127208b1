#!/usr/bin/env bash
# Runs the README's two commands in a minimal root, on a clone of the last commit. `./dev try clone` runs this.
set -euo pipefail
# shellcheck source=tests/packaging/minimal_root.sh
source tests/packaging/minimal_root.sh

step "a root with git"
make_root clone
install_in_root clone git
git clone --quiet --bare . "$roots/clone/srv/bitlathe.git"
in_root clone git clone --quiet file:///srv/bitlathe.git /root/bitlathe

# Behind a proxy that inspects TLS, pip needs the certificates that this machine trusts.
install -D --mode=644 /etc/ssl/certs/ca-certificates.crt "$roots/clone/etc/outer-certificates.crt"
for command in run test; do
    step "./dev $command"
    in_root clone PIP_CERT=/etc/outer-certificates.crt /root/bitlathe/dev $command
done
step "a fresh clone works"
