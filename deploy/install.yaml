# Rendered from deploy/chart by `cargo xtask crd`.
# It has no CRD, Namespace or ConfigMap, so deleting it takes no JobSet and no configuration with it.
---
# Source: jobset/templates/controller.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: jobset-controller-pdb
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: jobset
      app.kubernetes.io/instance: jobset
      app.kubernetes.io/managed-by: kustomize
      control-plane: controller-manager
---
# Source: jobset/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jobset-controller-manager
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
---
# Source: jobset/templates/certificates.yaml
# It has no data, so that the controller owns all of it and an upgrade conflicts with nothing.
apiVersion: v1
kind: Secret
metadata:
  name: jobset-webhook-server-cert
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobset-manager-role
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
rules:
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch, delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/finalizers], verbs: [update]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [batch], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [""], resources: [services, persistentvolumeclaims], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [services], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete, deletecollection]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch, create, delete]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  # For admission.
  - {apiGroups: [""], resources: [persistentvolumeclaims, pods], verbs: [get]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [jobset-mutating-webhook-configuration, jobset-validating-webhook-configuration]
    verbs: [get, update]
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobset-proxy-role
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobset-metrics-reader
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobset-jobset-editor-role
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
rules:
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [get]}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobset-jobset-viewer-role
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
rules:
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets/status], verbs: [get]}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobset-manager-rolebinding
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobset-manager-role}
subjects:
  - {kind: ServiceAccount, name: jobset-controller-manager, namespace: jobset-system}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobset-proxy-rolebinding
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobset-proxy-role}
subjects:
  - {kind: ServiceAccount, name: jobset-controller-manager, namespace: jobset-system}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobset-metrics-reader-rolebinding
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobset-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: jobset-controller-manager, namespace: jobset-system}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobset-leader-election-role
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
rules:
  # The administrator's configuration may name any Lease.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, update]}
  # The record of failures by node.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [jobset-node-failures], verbs: [get, update]}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobset-manager-secrets-role
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [jobset-webhook-server-cert], verbs: [get, update]}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jobset-leader-election-rolebinding
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobset-leader-election-role}
subjects:
  - {kind: ServiceAccount, name: jobset-controller-manager, namespace: jobset-system}
---
# Source: jobset/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jobset-manager-secrets-rolebinding
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobset-manager-secrets-role}
subjects:
  - {kind: ServiceAccount, name: jobset-controller-manager, namespace: jobset-system}
---
# Source: jobset/templates/monitoring.yaml
apiVersion: v1
kind: Service
metadata:
  name: jobset-controller-manager-metrics-service
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
spec:
  selector:
    app.kubernetes.io/name: jobset
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    control-plane: controller-manager
  ports:
    - {name: https, port: 8443, targetPort: 8443, protocol: TCP}
---
# Source: jobset/templates/webhooks.yaml
apiVersion: v1
kind: Service
metadata:
  name: jobset-webhook-service
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
spec:
  selector:
    app.kubernetes.io/name: jobset
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    control-plane: controller-manager
  ports:
    - port: 443
      targetPort: 9443
      protocol: TCP
---
# Source: jobset/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobset-controller-manager
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
  namespace: jobset-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: jobset
      app.kubernetes.io/instance: jobset
      app.kubernetes.io/managed-by: kustomize
      control-plane: controller-manager
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: jobset
        app.kubernetes.io/managed-by: kustomize
        app.kubernetes.io/name: jobset
        app.kubernetes.io/version: rs-0.2.0
        control-plane: controller-manager
      annotations:
        # So that every upgrade replaces the pods.
        revision: "1"
        checksum/config: def0b826e3a46c5fdbd50e8512f52ec56693114ea6446b5028cd549f0a9ce8a8
    spec:
      serviceAccountName: jobset-controller-manager
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 1
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: jobset
                    app.kubernetes.io/instance: jobset
                    app.kubernetes.io/managed-by: kustomize
                    control-plane: controller-manager
      containers:
        - name: manager
          image: "jobset-controller:rs-0.2.0"
          imagePullPolicy: IfNotPresent
          # With no args of its own, an apply keeps those that the administrator has added.
          command:
            - /manager
            - --config=/controller_manager_config.yaml
            - --agent-image=$(AGENT_IMAGE)
            - --agent-url=https://jobset-webhook-service.jobset-system.svc
          env:
            - name: AGENT_IMAGE
              value: jobset-agent:rs-0.2.0
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          ports:
            - {name: metrics, containerPort: 8443, protocol: TCP}
            - {name: webhook-server, containerPort: 9443, protocol: TCP}
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            periodSeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            periodSeconds: 3
          # Keeps answering until the API server has stopped sending admission requests here.
          lifecycle:
            preStop:
              sleep: {seconds: 3}
          volumeMounts:
            - {name: manager-config, mountPath: /controller_manager_config.yaml, subPath: controller_manager_config.yaml}
            - {name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
      volumes:
        - name: manager-config
          configMap: {name: jobset-manager-config, optional: true}
        - name: cert
          secret: {secretName: jobset-webhook-server-cert}
---
# Source: jobset/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: jobset-mutating-webhook-configuration
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
webhooks:
  - name: mjobset.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: jobset-webhook-service, namespace: jobset-system, path: /mutate-jobset-x-k8s-io-v1alpha2-jobset}
    rules:
      - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE, UPDATE]}
  - name: mpod.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: jobset-webhook-service, namespace: jobset-system, path: /mutate--v1-pod}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    objectSelector:
      matchExpressions:
        - {key: jobset.sigs.k8s.io/jobset-name, operator: Exists}
    matchConditions:
      - name: placement
        expression: "has(object.metadata.annotations) && 'alpha.jobset.sigs.k8s.io/exclusive-topology' in object.metadata.annotations && !('alpha.jobset.sigs.k8s.io/node-selector' in object.metadata.annotations)"
  - name: motherpod.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {name: jobset-webhook-service, namespace: jobset-system, path: /mutate--v1-pod}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    objectSelector:
      matchExpressions:
        - {key: jobset.sigs.k8s.io/jobset-name, operator: Exists}
    matchConditions:
      - name: placement
        expression: "!(has(object.metadata.annotations) && 'alpha.jobset.sigs.k8s.io/exclusive-topology' in object.metadata.annotations && !('alpha.jobset.sigs.k8s.io/node-selector' in object.metadata.annotations))"
---
# Source: jobset/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: jobset-validating-webhook-configuration
  labels:
    app.kubernetes.io/instance: jobset
    app.kubernetes.io/managed-by: kustomize
    app.kubernetes.io/name: jobset
    app.kubernetes.io/version: rs-0.2.0
    control-plane: controller-manager
webhooks:
  - name: vjobset.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: jobset-webhook-service, namespace: jobset-system, path: /validate-jobset-x-k8s-io-v1alpha2-jobset}
    rules:
      - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE, UPDATE]}
  - name: vpod.kb.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: jobset-webhook-service, namespace: jobset-system, path: /validate--v1-pod}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    objectSelector:
      matchExpressions:
        - {key: jobset.sigs.k8s.io/jobset-name, operator: Exists}
    matchConditions:
      - name: placement
        expression: "has(object.metadata.annotations) && 'alpha.jobset.sigs.k8s.io/exclusive-topology' in object.metadata.annotations && !('alpha.jobset.sigs.k8s.io/node-selector' in object.metadata.annotations)"
