#!/bin/sh
# Slurm's HealthCheckProgram: drains the node if `ibkit host` finds an error. Slurm ignores this script's exit status.
# A warning (1) and a check that could not be made (3) drain nothing, and no node is ever resumed.
PATH=/usr/local/bin:/usr/bin:/bin
node=${SLURMD_NODENAME:-$(hostname -s)}

found=$(ibkit host)
[ $? -eq 2 ] || exit 0

# A node that is out already keeps its reason. One that is only POWERED_DOWN is not out.
scontrol show node "$node" | grep -Eq '^ *State=([^ ]*[^A-Z_ ])?(DRAIN|DOWN|FAIL)([^A-Z_]|$)' && exit 0
reason=$(printf '%s\n' "$found" | sed -n 's/^error: //p' | head -n 1)
scontrol update "NodeName=$node" State=DRAIN "Reason=InfiniBand: $reason"
