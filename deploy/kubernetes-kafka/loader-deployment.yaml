apiVersion: apps/v1
kind: Deployment
metadata:
  name: hotpath-loader
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: hotpath, app.kubernetes.io/component: loader}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hotpath, app.kubernetes.io/component: loader}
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
            matchLabels: {app.kubernetes.io/name: hotpath, app.kubernetes.io/component: loader}
      containers:
        - name: hotpath
          image: hotpath
          command: [hotpath, serve, --config, /etc/hotpath/loader.yaml]
          envFrom:
            - secretRef: {name: hotpath-loader}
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
          configMap: {name: hotpath-loader}
        - name: data
          emptyDir: {sizeLimit: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hotpath-loader
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: hotpath, app.kubernetes.io/component: loader}
