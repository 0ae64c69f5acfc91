# Runs one job in a container that later jobs reuse, and leaves neither a process nor a file behind for them.
"$@"
status=$?
kill -KILL -1 2>/dev/null
chmod -R u+rwx /tmp /dev/shm 2>/dev/null
find /tmp /dev/shm -xdev -mindepth 1 -delete 2>/dev/null
# A runner may outlive a child that was killed for its memory, and then gives a status of its own. The count
# never goes down, so the container must not be used again.
if grep -qs '^oom_kill [1-9]' /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; then
    exit 137
fi
exit $status
