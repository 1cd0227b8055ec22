apiVersion: v1
kind: Service
metadata:
  name: hotpath
spec:
  selector: {app.kubernetes.io/name: hotpath, app.kubernetes.io/component: edge}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# For `peers`. It lists pods that are not ready too, so that a command names them.
apiVersion: v1
kind: Service
metadata:
  name: hotpath-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: hotpath}
  ports:
    - {name: admin, port: 8089}
