# Runs the image that the Dockerfile builds. For the GPU image, add `nvidia.com/gpu: 1` to the limits.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: translator
spec:
  replicas: 2
  selector:
    matchLabels:
      app: translator
  template:
    metadata:
      labels:
        app: translator
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      automountServiceAccountToken: false
      containers:
        - name: translator
          image: registry.example.com/translator:1
          # TensorFlow would size its thread pools by the node's cores, not by the pod's share.
          args:
            - --tensorflow_intra_op_parallelism=2
            - --tensorflow_inter_op_parallelism=2
          ports:
            - name: grpc
              containerPort: 8500
            - name: rest
              containerPort: 8501
          # The ports open once the model has loaded and warmed up.
          startupProbe:
            httpGet:
              path: /v1/models/translator
              port: rest
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet:
              path: /v1/models/translator
              port: rest
            timeoutSeconds: 5
          # Not HTTP: a server that is only busy must not be restarted.
          livenessProbe:
            tcpSocket:
              port: grpc
          lifecycle:
            # Go on answering until the Service has stopped sending requests here.
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
            limits:
              memory: 2Gi
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  name: translator
spec:
  selector:
    app: translator
  ports:
    - name: grpc
      port: 8500
      targetPort: grpc
    - name: rest
      port: 8501
      targetPort: rest
