# Runs one job in a container that later jobs reuse, and leaves neither a process nor a file behind for them.
"$@"
status=$?
kill -KILL -1 2>/dev/null
chmod -R u+rwx /tmp /dev/shm 2>/dev/null
find /tmp /dev/shm -xdev -mindepth 1 -delete 2>/dev/null
exit $status
