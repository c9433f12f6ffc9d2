#!/bin/bash
# Takes a Debian or Raspberry Pi OS box (64-bit, version 12 or later) from a clone to a running service.
set -euo pipefail
umask 022

usage="usage: sudo systemd/install.sh --system SYSTEM [--station NAME]   add a room (room1 by default)
       sudo systemd/install.sh                                     upgrade every room
SYSTEM is medtronic, laborie, diversatek or water-perfused."
here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}  # Installs under another root.
opt=$(realpath -m "$root/opt/hrm-agent")
etc=$root/etc/hrm-agent
mosquitto=$root/etc/mosquitto
station=
system=
unwell=

fail() {
    echo "$*" >&2
    exit 1
}

while (($#)); do
    case $1 in
        --station) station=${2:?$usage}; shift 2 ;;
        --system) system=${2:?$usage}; shift 2 ;;
        -h | --help) echo "$usage"; exit ;;
        *) fail "$usage" ;;
    esac
done

shopt -s nullglob
configs=("$etc"/*.toml)
if [[ -n $station || -n $system || ${#configs[@]} == 0 ]]; then
    station=${station:-room1}
    [[ $station =~ ^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$ ]] ||
        fail "A station's name starts with a letter or digit, and may also hold dots, dashes and underscores."
    if [[ ! -e $etc/$station.toml ]]; then
        [[ $system =~ ^(medtronic|laborie|diversatek|water-perfused)$ ]] || fail "$usage"
    elif [[ -n $system ]] && ! grep -q "^system *= *\"$system\"" "$etc/$station.toml"; then
        fail "Station $station is set up for another system. To change it, edit $etc/$station.toml."
    fi
fi
[[ -n $root || $EUID == 0 ]] || fail "Run this with sudo."
[[ $(getconf LONG_BIT) == 64 ]] || fail "The models need a 64-bit operating system."

wanted=python$(< "$here/../.python-version")
python=$("$wanted" -c 'import os, sys; print(os.path.realpath(sys.executable))') ||
    fail "The agent needs $wanted on root's PATH, with its venv module. Nothing was changed."
[[ -n $root || ! $python =~ ^/(home|root)/ ]] ||
    fail "The service cannot reach $python in a home folder. Install $wanted for all users, as in /usr/local."

packages=(mosquitto mosquitto-clients)
if ! dpkg-query --status "${packages[@]}" 2> /dev/null | grep -c '^Status: install ok installed' | grep -qx ${#packages[@]}; then
    apt-get update
    apt-get install --yes "${packages[@]}"
fi

mkdir -p "$opt" "$etc" "$mosquitto/conf.d" "$root/usr/local/bin"
previous=$(readlink -e "$opt/current" || true)
if [[ -n $station && -n $previous ]]; then
    release=$previous  # A further room joins the release in use, since the others may be in a study.
else
    # Each release has a folder of its own, so a failed upgrade leaves the running one whole.
    release=$(mktemp --directory "$opt/release-$(date +%Y%m%d)-XXXX")
    trap '[[ $opt/current -ef $release ]] || rm -rf "$release"' EXIT
    chmod 755 "$release"
    "$python" -m venv "$release"
    "$release/bin/python" -m pip install --quiet "$here/.."
fi

add_user() {  # NAME PASSWORD_FILE
    [[ -s $2 ]] || "$python" -c 'import secrets; print(secrets.token_urlsafe(24))' > "$2"
    if ! grep -qs "^${1//./\\.}:" "$mosquitto/hrm-agent.passwd"; then
        # Hashed in a file, because any user can read a command's arguments.
        echo "$1:$(< "$2")" > "$2.hashed"
        mosquitto_passwd -U "$2.hashed"
        cat "$2.hashed" >> "$mosquitto/hrm-agent.passwd"
        rm "$2.hashed"
    fi
}

if [[ -n $station && ! -e $etc/$station.toml ]]; then
    secrets=$etc/$station.secrets
    (
        umask 077
        mkdir -p "$secrets"
        touch "$secrets/http_token" "$secrets/key"
        add_user "agent-$station" "$secrets/password"
        add_user "console-$station" "$secrets/console_password"
        grep -qsxF "user agent-$station" "$mosquitto/hrm-agent.acl" ||
            sed "s/room1/$station/g" "$here/mosquitto.acl" >> "$mosquitto/hrm-agent.acl"
    )
    [[ -n $root ]] || chown mosquitto: "$mosquitto"/hrm-agent.{passwd,acl}
    port=8036
    while grep -qs "^http *=.*:$port\"" "${configs[@]}" /dev/null; do port=$((port + 1)); done
    sed -e "s/room1/$station/g" -e "/^system/s/medtronic/$system/" -e "s/:8036/:$port/" -e "s|\"/|\"$root/|" \
        "$here/room1.toml" > "$etc/$station.toml"
    configs+=("$etc/$station.toml")
    added=yes
fi
[[ $release != "$previous" ]] || configs=("$etc/$station.toml")

# The store is left to the agent, which upgrades it as it starts.
for config in "${configs[@]}"; do
    "$release/bin/hrm-agent" check --offline --config "$config" --state-dir "$release/none" > "$release/check.log" ||
        fail "$(< "$release/check.log")"$'\n'"The new release cannot use $config, so it was not installed."
done

if [[ $release != "$previous" ]]; then
    ln -sfn "$release" "$opt/current"
    ln -sfn "$opt/current/bin/hrm-agent" "$root/usr/local/bin/hrm-agent"
    install -D --mode 644 "$here/hrm-agent@.service" "$root/etc/systemd/system/hrm-agent@.service"
    systemctl daemon-reload
fi

# Each agent must be able to send itself a test on the topics that it reads.
for config in "${configs[@]}"; do
    room=$(basename "$config" .toml)
    user="user agent-$room"
    grep -qsxF "$user" "$mosquitto/hrm-agent.acl" || continue
    for right in "topic write hrm/v1/$room/"{command,swallow}; do
        awk -v user="$user" -v right="$right" '/^user / { own = $0 == user } own && $0 == right { found = 1 }
            END { exit !found }' "$mosquitto/hrm-agent.acl" ||
            sed -i "/^${user//./\\.}\$/a $right" "$mosquitto/hrm-agent.acl"
    done
done

systemctl enable mosquitto
if [[ -e $mosquitto/conf.d/hrm-agent.conf ]]; then
    systemctl reload-or-restart mosquitto
else
    sed "s| /etc/| $root/etc/|" "$here/mosquitto.conf" > "$mosquitto/conf.d/hrm-agent.conf"
    systemctl restart mosquitto
fi

[[ -z $station ]] || systemctl enable "hrm-agent@$station"
for config in "${configs[@]}"; do
    unit=hrm-agent@$(basename "$config" .toml)
    if systemctl is-enabled --quiet "$unit"; then
        systemctl restart "$unit" && "$release/bin/hrm-agent" check --config "$config" || unwell+=" $unit"
    else
        systemctl try-restart "$unit"
    fi
done
[[ -z $unwell ]] || fail "Installed, but these did not start or failed their check:$unwell. See: journalctl -u NAME"

for old in "$opt"/release-*; do
    [[ $release == "$previous" || $old == "$release" || $old == "$previous" ]] || rm -rf "$old"
done

if [[ -n ${added:-} ]]; then
    echo "Station $station is running. Its screen is at http://127.0.0.1:$port/"
    echo "Its console logs in as console-$station, with the password in $secrets/console_password"
elif [[ $release == "$previous" ]]; then
    echo "Station $station is running."
else
    echo "hrm-agent is up to date, and running."
fi
