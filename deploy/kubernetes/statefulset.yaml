apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hotpath
spec:
  serviceName: hotpath-nodes
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: hotpath}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hotpath}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      # Links would add variables that start with HOTPATH_, after the Service's name.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: hotpath}
      containers:
        - name: hotpath
          image: hotpath
          command: [hotpath, serve, --config, /etc/hotpath/hotpath.yaml]
          envFrom:
            - secretRef: {name: hotpath}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 8089}
          # The port opens only after the spool has been recovered.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /etc/hotpath, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: hotpath}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
