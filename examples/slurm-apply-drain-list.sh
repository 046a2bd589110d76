#!/bin/sh
# Drains the nodes in a list of the playbooks, or of `ibkit export --format drain`. Jobs that run go on, and no node is resumed.
#
#   slurm-apply-drain-list.sh infiniband-report/health/drain-hosts.tsv
#
# It drains nothing, and exits with 1, if the list
# - has more nodes that are in service than MAX_NODES: by default 2, or 5% of Slurm's if that is more;
# - is older than MAX_AGE_MINUTES: by default 60. `any` also takes a list that has no time, as from ibnetdiscover's output.
set -eu
tab=$(printf '\t')
refuse() { printf '%s\n' "$1 Nothing was drained." >&2; exit 1; }

[ $# -eq 1 ] || refuse "Give the list's path, or - for standard input."
list=$(cat -- "$1")
[ -n "$list" ] || exit 0
nodes=$(unset SINFO_PARTITION; sinfo --all --noheader --Node --format=%N)
nodes=$(printf '%s\n' "$nodes" | sort -u)
is_node() { printf '%s\n' "$nodes" | grep -Fqx -- "$1"; }
# By whole words: a node that is POWERED_DOWN takes jobs.
is_out() { scontrol show node "$1" | grep -Eq '^ *State=([^ ]*[^A-Z_ ])?(DRAIN|DOWN|FAIL)([^A-Z_]|$)'; }

count=$(($(printf '%s\n' "$nodes" | wc -l) / 20))
most=${MAX_NODES:-$((count > 2 ? count : 2))}
minutes=${MAX_AGE_MINUTES:-60}
case $most in *[!0-9]*) refuse "MAX_NODES is $most, but must be a number." ;; esac
case $minutes in any) ;; *[!0-9]*) refuse "MAX_AGE_MINUTES is $minutes, but must be a number or any." ;; esac

count=0
while IFS=$tab read -r node time reason; do
    [ -n "$reason" ] || refuse "$1 is no list of hosts to drain: a line lacks its time or its reason."
    if [ "$minutes" != any ]; then
        checked=$(date -d "$time" +%s 2>/dev/null) || refuse "The list does not say when it was made. Set MAX_AGE_MINUTES=any."
        [ $(($(date +%s) - checked)) -le $((minutes * 60)) ] ||
            refuse "The list is of $time, more than $minutes minutes ago. Check again, or raise MAX_AGE_MINUTES."
    fi
    if is_node "$node" && ! is_out "$node"; then count=$((count + 1)); fi
done <<END
$list
END
[ "$count" -le "$most" ] || refuse "The list has $count nodes to drain, more than $most. Look for a common cause, or raise MAX_NODES."

status=0
while IFS=$tab read -r node _ reason; do
    # Only a name that Slurm has given is handed to it, since it would expand ALL or a range.
    if ! is_node "$node"; then
        printf '%s\n' "$node: not a node of Slurm"
    elif ! scontrol show node "$node" >/dev/null; then
        status=1
    elif is_out "$node"; then
        printf '%s\n' "$node: out already, and keeps its reason"
    elif scontrol update "NodeName=$node" State=DRAIN "Reason=InfiniBand: $reason"; then
        printf '%s\n' "$node: drained"
    else
        status=1
    fi
done <<END
$list
END
exit $status
