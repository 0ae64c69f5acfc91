#!/usr/bin/env bash
# Installs breaker from the release that the Action's version names, or else builds it from the Action's own source.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

[ ! -x "$home/bin/breaker" ] || exit 0
mkdir -p "$home/bin"
# Away from the checkout, whose Cargo settings and toolchain pin are the change's own.
cd "$home"
name="breaker-$(uname -m)-linux"
download() { curl --silent --fail --location --retry 2 --output "$1" "$RELEASE/$1"; }

if download "$name.tar.gz" && download "$name.tar.gz.sha256"; then
    sha256sum --check --quiet "$name.tar.gz.sha256" || refuse 'the release archive does not match its checksum'
    tar --extract --gzip --file "$name.tar.gz" --directory bin --strip-components 1 "$name/breaker"
    if bin/breaker --version; then exit 0; fi
fi
echo 'There is no release archive for this version and machine, so breaker is built from source, once.'
needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
present=$(rustc --version | cut -d ' ' -f 2) || present=0
if ! printf '%s\n' "$needed" "$present" | sort --version-sort --check=quiet; then
    # Beside the job's own Rust, which its tests go on using.
    rustup toolchain install "$needed" --profile minimal --no-self-update ||
        refuse "building breaker needs Rust $needed or later; install that, or name a release in the line with uses"
    export RUSTUP_TOOLCHAIN="$needed"
fi
cargo install --locked --force --path "$GITHUB_ACTION_PATH" --root "$home"
output built true
