# An agent on every node, named after the node. docs/install.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: logweir
  labels:
    # The stricter levels forbid hostPath volumes.
    pod-security.kubernetes.io/enforce: privileged
---
# Above ordinary pods, so that a full node makes room for its agent. GKE refuses system-node-critical without a quota.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: logweir-agent
value: 1000000000
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logweir-agent
  namespace: logweir
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: logweir-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: logweir-agent
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      priorityClassName: logweir-agent
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          # Replace this with the image that you built from deploy/Dockerfile and pushed.
          image: registry.example.com/logweir-agent:0.1.0
          args:
            - --name=$(NODE_NAME)
            - --label=platform=kubernetes
            - --allow=/var/log
            - --allow=/var/lib/docker/containers
            - --join-file=/etc/logweir/invite
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 256Mi
          securityContext:
            # Container logs belong to root. As their owner the agent needs no capability.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: logs
              mountPath: /var/log
              readOnly: true
            - name: docker
              mountPath: /var/lib/docker/containers
              readOnly: true
            - name: state
              mountPath: /var/lib/logweir-agent
            - name: invite
              mountPath: /etc/logweir
              readOnly: true
      volumes:
        - name: logs
          hostPath:
            path: /var/log
            type: Directory
        # With Docker, the files in /var/log/pods are links into this folder. On other nodes it stays empty.
        - name: docker
          hostPath:
            path: /var/lib/docker/containers
            type: DirectoryOrCreate
        # On the node, so that a new pod keeps the agent's credential.
        - name: state
          hostPath:
            path: /var/lib/logweir-agent-kubernetes
            type: DirectoryOrCreate
        - name: invite
          secret:
            secretName: logweir-invite
            defaultMode: 0400
