# One gctap on each node, which follows the processes of all its pods. The image has the self-contained tree in
# /opt/gctap.
#
# How far this was tried: the tests run its command with its config, in mount, network and cgroup namespaces of its own,
# beside a JVM in another such container. It has never been applied to a cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gctap
data:
  host.yaml: |
    processes:
      include:
        - {cgroup: "*kubepods*"}
    plugins:
      - name: prometheus
        options: {listen: "0.0.0.0:9747", max_processes: 200, keep_ended: 0}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gctap
spec:
  selector:
    matchLabels: {app: gctap}
  template:
    metadata:
      labels: {app: gctap}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      volumes:
        - {name: config, configMap: {name: gctap}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
      containers:
        - name: gctap
          image: registry.example.org/gctap
          command: [/opt/gctap/bin/gctap, attach, --all, -c, /etc/gctap/host.yaml]
          ports:
            - {name: metrics, containerPort: 9747}
          # An engine's usual AppArmor and SELinux profiles keep a container away from all processes but its own.
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/gctap, readOnly: true}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
