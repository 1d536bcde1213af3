# Traces an image that stays as it is. The init container's image has cp, and the self-contained tree in /opt/gctap.
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532}
  volumes:
    - {name: gctap, emptyDir: {}}
    - {name: reports, emptyDir: {}}
  initContainers:
    - name: gctap
      image: registry.example.org/gctap
      command: [cp, -R, /opt/gctap/., /gctap]
      volumeMounts:
        - {name: gctap, mountPath: /gctap}
  containers:
    - name: app
      image: registry.example.org/app
      command: [/gctap/bin/gctap, run, -c, /gctap/share/gctap/production.yaml, --fail-open, --]
      args: [java, -jar, /opt/app/app.jar]
      env:
        - {name: LOGS_DIRECTORY, value: /reports}
      securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
      volumeMounts:
        - {name: gctap, mountPath: /gctap, readOnly: true}
        - {name: reports, mountPath: /reports}
