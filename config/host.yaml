# For `gctap attach --all`, which follows the processes of a whole host. It reads /etc/gctap/host.yaml if that exists.
# Edits take effect while gctap runs. Whatever a plugin here asks for, every process pays for.

# Without `include`, every process is followed, unless it was started with GCTAP_ATTACH=0. A rule may have a title,
# a user and a cgroup, and matches if they all do.
processes:
  # include:
  #   - {cgroup: /system.slice}
  #   - {user: tomcat, title: "org.apache.catalina.*"}
  # exclude:
  #   - {title: "org.gradle.*"}
  max: 200

plugins:
  - name: prometheus
    options: {listen: "127.0.0.1:9747", max_processes: 200, keep_ended: 0}
