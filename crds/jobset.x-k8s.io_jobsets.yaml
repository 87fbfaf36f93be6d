apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobsets.jobset.x-k8s.io
spec:
  group: jobset.x-k8s.io
  names:
    kind: JobSet
    listKind: JobSetList
    plural: jobsets
    singular: jobset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.terminalState
      name: TerminalState
      type: string
    - jsonPath: .status.restarts
      name: Restarts
      type: string
    - jsonPath: .status.conditions[?(@.type=="Completed")].status
      name: Completed
      type: string
    - jsonPath: .spec.suspend
      name: Suspended
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.readyJobs
      name: Ready
      type: integer
    - jsonPath: .status.succeededJobs
      name: Succeeded
      type: integer
    - jsonPath: .status.totalJobs
      name: Total
      type: integer
    - jsonPath: .status.progress.step
      name: Step
      priority: 1
      type: integer
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.startTime
      name: StartTime
      priority: 1
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: A group of Jobs that run as one workload.
        properties:
          apiVersion:
            description: jobset.x-k8s.io/v1alpha2
            type: string
          kind:
            description: JobSet
            type: string
          metadata:
            type: object
          spec:
            description: The Jobs to run, and the policies that tie them together.
            properties:
              activeDeadlineSeconds:
                description: >-
                  Fails the JobSet this many seconds after `status.startTime`. A resume or a full
                  restart starts the clock again.
                format: int64
                minimum: 1
                type: integer
              coordinator:
                description: >-
                  One pod whose DNS name every Job and pod gets as the label and annotation
                  `jobset.sigs.k8s.io/coordinator`.
                properties:
                  jobIndex:
                    description: The index of the coordinator's Job, from 0.
                    format: int32
                    type: integer
                  podIndex:
                    description: The coordinator's completion index, from 0.
                    format: int32
                    type: integer
                  replicatedJob:
                    description: The coordinator's ReplicatedJob, which must be `Indexed` and set `completions`.
                    type: string
                required:
                - replicatedJob
                type: object
              failurePolicy:
                description: >-
                  What a failed Job leads to. With no policy, it fails the JobSet, unless
                  `jobset-rs/max-restarts` or a profile gives it a restart budget.
                properties:
                  maxRestarts:
                    description: >-
                      How many counted restarts are allowed, of the JobSet and of single Jobs
                      together. Under `InPlaceRestart` it also bounds each container's restarts.
                    format: int32
                    type: integer
                  restartStrategy:
                    default: Recreate
                    description: How the Jobs are restarted.
                    enum:
                    - Recreate
                    - BlockingRecreate
                    - InPlaceRestart
                    type: string
                  rules:
                    description: >-
                      Tried in order; the first that matches a failed Job decides. With no match, the
                      action is `RestartJobSet`.
                    items:
                      description: >-
                        An action for some failures. A failure must meet every requirement that is not
                        empty.
                      properties:
                        action:
                          description: What the failure of a matching Job leads to.
                          enum:
                          - FailJobSet
                          - RestartJobSet
                          - RestartJobSetAndIgnoreMaxRestarts
                          - RestartJob
                          - RestartJobAndIgnoreMaxRestarts
                          type: string
                        name:
                          description: "Unique among the rules: a letter, then letters, digits and `_,:`. Defaults to `failurePolicyRule<index>`."
                          type: string
                        onJobFailureMessagePatterns:
                          description: >-
                            The Job's failure message must contain a match for one of these regexes, in
                            Go's syntax.
                          items:
                            type: string
                          type: array
                        onJobFailureReasons:
                          description: The Job's failure reason must be one of these, such as `PodFailurePolicy`.
                          items:
                            type: string
                          type: array
                        targetReplicatedJobs:
                          description: The Job must belong to one of these ReplicatedJobs.
                          items:
                            type: string
                          type: array
                      required:
                      - action
                      - name
                      type: object
                    type: array
                type: object
                x-kubernetes-validations:
                - message: field is immutable
                  rule: self == oldSelf
              managedBy:
                description: >-
                  The controller that runs this JobSet, as a path such as `example.com/trainer`,
                  of at most 63 characters. Unset, or `jobset.sigs.k8s.io/jobset-controller`, means
                  the cluster's own.
                type: string
              network:
                description: How pods find each other.
                properties:
                  enableDNSHostnames:
                    description: >-
                      Makes a headless Service, so that each pod answers at
                      `<jobset>-<replicatedJob>-<jobIndex>-<podIndex>.<subdomain>`. Defaults to true.
                    type: boolean
                  publishNotReadyAddresses:
                    description: Lets a pod's name resolve before the pod is ready. Defaults to true.
                    type: boolean
                  subdomain:
                    description: The Service's name. Defaults to the JobSet's.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: field is immutable
                  rule: self == oldSelf
              replicatedJobs:
                description: >-
                  The groups of identical Jobs. Their names and order are fixed at creation. A
                  queue can change the scheduling fields of a suspended JobSet, `jobset-rs/on-edit`
                  lets the templates change, and `jobset-rs/on-scale` the replicas.
                items:
                  description: A number of identical Jobs.
                  properties:
                    dependsOn:
                      description: >-
                        Earlier ReplicatedJobs to wait for. No Job is made until every one has reached
                        its status.
                      items:
                        description: One thing that a ReplicatedJob waits for.
                        properties:
                          name:
                            description: A ReplicatedJob that comes earlier in the list.
                            type: string
                          status:
                            description: How far the earlier ReplicatedJob must have got.
                            enum:
                            - Ready
                            - Complete
                            type: string
                        required:
                        - name
                        - status
                        type: object
                      maxItems: 5
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                      x-kubernetes-validations:
                      - message: field is immutable
                        rule: self == oldSelf
                    groupName:
                      default: default
                      description: >-
                        ReplicatedJobs in one group number their Jobs together, in the label
                        `jobset.sigs.k8s.io/job-group-index`.
                      type: string
                    name:
                      description: Unique in the JobSet. Its Jobs are called `<jobset>-<name>-<index>`.
                      type: string
                    replicas:
                      default: 1
                      description: >-
                        How many Jobs to make. It can change only under the annotation
                        `jobset-rs/on-scale`.
                      format: int32
                      minimum: 0
                      type: integer
                    template:
                      description: >-
                        The Job to make. `completionMode` defaults to `Indexed`, and `restartPolicy` to
                        `OnFailure`.
                      properties:
                        metadata:
                          properties:
                            annotations:
                              additionalProperties:
                                type: string
                              type: object
                            finalizers:
                              items:
                                type: string
                              type: array
                            labels:
                              additionalProperties:
                                type: string
                              type: object
                            name:
                              type: string
                            namespace:
                              type: string
                          type: object
                        spec:
                          properties:
                            activeDeadlineSeconds:
                              format: int64
                              type: integer
                            backoffLimit:
                              format: int32
                              type: integer
                            backoffLimitPerIndex:
                              format: int32
                              type: integer
                            completionMode:
                              type: string
                            completions:
                              format: int32
                              type: integer
                            managedBy:
                              type: string
                            manualSelector:
                              type: boolean
                            maxFailedIndexes:
                              format: int32
                              type: integer
                            parallelism:
                              format: int32
                              type: integer
                            podFailurePolicy:
                              properties:
                                rules:
                                  items:
                                    properties:
                                      action:
                                        type: string
                                      onExitCodes:
                                        properties:
                                          containerName:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              format: int32
                                              type: integer
                                            type: array
                                            x-kubernetes-list-type: set
                                        required:
                                        - operator
                                        - values
                                        type: object
                                      onPodConditions:
                                        items:
                                          properties:
                                            status:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        type: array
                                    required:
                                    - action
                                    type: object
                                  type: array
                              required:
                              - rules
                              type: object
                            podReplacementPolicy:
                              type: string
                            scheduling:
                              properties:
                                disruptionMode:
                                  properties:
                                    all:
                                      type: object
                                    single:
                                      type: object
                                  type: object
                                resourceClaims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      resourceClaimName:
                                        type: string
                                      resourceClaimTemplateName:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                schedulingConstraints:
                                  properties:
                                    topology:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                        required:
                                        - key
                                        type: object
                                      type: array
                                  type: object
                                schedulingPolicy:
                                  properties:
                                    basic:
                                      type: object
                                    gang:
                                      properties:
                                        minCount:
                                          format: int32
                                          type: integer
                                      type: object
                                  type: object
                              type: object
                            selector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            successPolicy:
                              properties:
                                rules:
                                  items:
                                    properties:
                                      succeededCount:
                                        format: int32
                                        type: integer
                                      succeededIndexes:
                                        type: string
                                    type: object
                                  type: array
                              required:
                              - rules
                              type: object
                            suspend:
                              type: boolean
                            template:
                              properties:
                                metadata:
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    finalizers:
                                      items:
                                        type: string
                                      type: array
                                    labels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                                spec:
                                  properties:
                                    activeDeadlineSeconds:
                                      format: int64
                                      type: integer
                                    affinity:
                                      properties:
                                        nodeAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  preference:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                      matchFields:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  weight:
                                                    format: int32
                                                    type: integer
                                                required:
                                                - preference
                                                - weight
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              properties:
                                                nodeSelectorTerms:
                                                  items:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                      matchFields:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  type: array
                                              required:
                                              - nodeSelectorTerms
                                              type: object
                                              x-kubernetes-map-type: atomic
                                          type: object
                                        podAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  podAffinityTerm:
                                                    properties:
                                                      labelSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key:
                                                                  type: string
                                                                operator:
                                                                  type: string
                                                                values:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                              required:
                                                              - key
                                                              - operator
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties:
                                                              type: string
                                                            type: object
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      matchLabelKeys:
                                                        items:
                                                          type: string
                                                        type: array
                                                      mismatchLabelKeys:
                                                        items:
                                                          type: string
                                                        type: array
                                                      namespaceSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key:
                                                                  type: string
                                                                operator:
                                                                  type: string
                                                                values:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                              required:
                                                              - key
                                                              - operator
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties:
                                                              type: string
                                                            type: object
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      namespaces:
                                                        items:
                                                          type: string
                                                        type: array
                                                      topologyKey:
                                                        type: string
                                                    required:
                                                    - topologyKey
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    type: integer
                                                required:
                                                - podAffinityTerm
                                                - weight
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  labelSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  matchLabelKeys:
                                                    items:
                                                      type: string
                                                    type: array
                                                  mismatchLabelKeys:
                                                    items:
                                                      type: string
                                                    type: array
                                                  namespaceSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  namespaces:
                                                    items:
                                                      type: string
                                                    type: array
                                                  topologyKey:
                                                    type: string
                                                required:
                                                - topologyKey
                                                type: object
                                              type: array
                                          type: object
                                        podAntiAffinity:
                                          properties:
                                            preferredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  podAffinityTerm:
                                                    properties:
                                                      labelSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key:
                                                                  type: string
                                                                operator:
                                                                  type: string
                                                                values:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                              required:
                                                              - key
                                                              - operator
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties:
                                                              type: string
                                                            type: object
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      matchLabelKeys:
                                                        items:
                                                          type: string
                                                        type: array
                                                      mismatchLabelKeys:
                                                        items:
                                                          type: string
                                                        type: array
                                                      namespaceSelector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key:
                                                                  type: string
                                                                operator:
                                                                  type: string
                                                                values:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                              required:
                                                              - key
                                                              - operator
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties:
                                                              type: string
                                                            type: object
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      namespaces:
                                                        items:
                                                          type: string
                                                        type: array
                                                      topologyKey:
                                                        type: string
                                                    required:
                                                    - topologyKey
                                                    type: object
                                                  weight:
                                                    format: int32
                                                    type: integer
                                                required:
                                                - podAffinityTerm
                                                - weight
                                                type: object
                                              type: array
                                            requiredDuringSchedulingIgnoredDuringExecution:
                                              items:
                                                properties:
                                                  labelSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  matchLabelKeys:
                                                    items:
                                                      type: string
                                                    type: array
                                                  mismatchLabelKeys:
                                                    items:
                                                      type: string
                                                    type: array
                                                  namespaceSelector:
                                                    properties:
                                                      matchExpressions:
                                                        items:
                                                          properties:
                                                            key:
                                                              type: string
                                                            operator:
                                                              type: string
                                                            values:
                                                              items:
                                                                type: string
                                                              type: array
                                                          required:
                                                          - key
                                                          - operator
                                                          type: object
                                                        type: array
                                                      matchLabels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  namespaces:
                                                    items:
                                                      type: string
                                                    type: array
                                                  topologyKey:
                                                    type: string
                                                required:
                                                - topologyKey
                                                type: object
                                              type: array
                                          type: object
                                      type: object
                                    automountServiceAccountToken:
                                      type: boolean
                                    containers:
                                      items:
                                        properties:
                                          args:
                                            items:
                                              type: string
                                            type: array
                                          command:
                                            items:
                                              type: string
                                            type: array
                                          env:
                                            items:
                                              properties:
                                                name:
                                                  type: string
                                                value:
                                                  type: string
                                                valueFrom:
                                                  properties:
                                                    configMapKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - key
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    fieldRef:
                                                      properties:
                                                        apiVersion:
                                                          type: string
                                                        fieldPath:
                                                          type: string
                                                      required:
                                                      - fieldPath
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    fileKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        optional:
                                                          default: false
                                                          type: boolean
                                                        path:
                                                          type: string
                                                        volumeName:
                                                          type: string
                                                      required:
                                                      - key
                                                      - path
                                                      - volumeName
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    resourceFieldRef:
                                                      properties:
                                                        containerName:
                                                          type: string
                                                        divisor:
                                                          anyOf:
                                                          - type: integer
                                                          - type: string
                                                          pattern: >-
                                                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                          x-kubernetes-int-or-string: true
                                                        resource:
                                                          type: string
                                                      required:
                                                      - resource
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    secretKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - key
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                  type: object
                                              required:
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - name
                                            x-kubernetes-list-type: map
                                          envFrom:
                                            items:
                                              properties:
                                                configMapRef:
                                                  properties:
                                                    name:
                                                      default: ""
                                                      type: string
                                                    optional:
                                                      type: boolean
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                prefix:
                                                  type: string
                                                secretRef:
                                                  properties:
                                                    name:
                                                      default: ""
                                                      type: string
                                                    optional:
                                                      type: boolean
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                              type: object
                                            type: array
                                          image:
                                            type: string
                                          imagePullPolicy:
                                            type: string
                                          lifecycle:
                                            properties:
                                              postStart:
                                                properties:
                                                  exec:
                                                    properties:
                                                      command:
                                                        items:
                                                          type: string
                                                        type: array
                                                    type: object
                                                  httpGet:
                                                    properties:
                                                      host:
                                                        type: string
                                                      httpHeaders:
                                                        items:
                                                          properties:
                                                            name:
                                                              type: string
                                                            value:
                                                              type: string
                                                          required:
                                                          - name
                                                          - value
                                                          type: object
                                                        type: array
                                                      path:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                      protocol:
                                                        type: string
                                                      scheme:
                                                        type: string
                                                    required:
                                                    - port
                                                    type: object
                                                  sleep:
                                                    properties:
                                                      seconds:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - seconds
                                                    type: object
                                                  tcpSocket:
                                                    properties:
                                                      host:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                    required:
                                                    - port
                                                    type: object
                                                type: object
                                              preStop:
                                                properties:
                                                  exec:
                                                    properties:
                                                      command:
                                                        items:
                                                          type: string
                                                        type: array
                                                    type: object
                                                  httpGet:
                                                    properties:
                                                      host:
                                                        type: string
                                                      httpHeaders:
                                                        items:
                                                          properties:
                                                            name:
                                                              type: string
                                                            value:
                                                              type: string
                                                          required:
                                                          - name
                                                          - value
                                                          type: object
                                                        type: array
                                                      path:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                      protocol:
                                                        type: string
                                                      scheme:
                                                        type: string
                                                    required:
                                                    - port
                                                    type: object
                                                  sleep:
                                                    properties:
                                                      seconds:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - seconds
                                                    type: object
                                                  tcpSocket:
                                                    properties:
                                                      host:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                    required:
                                                    - port
                                                    type: object
                                                type: object
                                              stopSignal:
                                                type: string
                                            type: object
                                          livenessProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          name:
                                            type: string
                                          ports:
                                            items:
                                              properties:
                                                containerPort:
                                                  format: int32
                                                  type: integer
                                                hostIP:
                                                  type: string
                                                hostPort:
                                                  format: int32
                                                  type: integer
                                                name:
                                                  type: string
                                                protocol:
                                                  default: TCP
                                                  type: string
                                              required:
                                              - containerPort
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - containerPort
                                            - protocol
                                            x-kubernetes-list-type: map
                                          readinessProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          resizePolicy:
                                            items:
                                              properties:
                                                resourceName:
                                                  type: string
                                                restartPolicy:
                                                  type: string
                                              required:
                                              - resourceName
                                              - restartPolicy
                                              type: object
                                            type: array
                                          resources:
                                            properties:
                                              claims:
                                                items:
                                                  properties:
                                                    name:
                                                      type: string
                                                    request:
                                                      type: string
                                                  required:
                                                  - name
                                                  type: object
                                                type: array
                                                x-kubernetes-list-map-keys:
                                                - name
                                                x-kubernetes-list-type: map
                                              limits:
                                                additionalProperties:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: >-
                                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                type: object
                                              requests:
                                                additionalProperties:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: >-
                                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                type: object
                                            type: object
                                          restartPolicy:
                                            type: string
                                          restartPolicyRules:
                                            items:
                                              properties:
                                                action:
                                                  type: string
                                                exitCodes:
                                                  properties:
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        format: int32
                                                        type: integer
                                                      type: array
                                                      x-kubernetes-list-type: set
                                                  required:
                                                  - operator
                                                  type: object
                                              required:
                                              - action
                                              type: object
                                            type: array
                                          securityContext:
                                            properties:
                                              allowPrivilegeEscalation:
                                                type: boolean
                                              appArmorProfile:
                                                properties:
                                                  localhostProfile:
                                                    type: string
                                                  type:
                                                    type: string
                                                required:
                                                - type
                                                type: object
                                              capabilities:
                                                properties:
                                                  add:
                                                    items:
                                                      type: string
                                                    type: array
                                                  drop:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              privileged:
                                                type: boolean
                                              procMount:
                                                type: string
                                              readOnlyRootFilesystem:
                                                type: boolean
                                              runAsGroup:
                                                format: int64
                                                type: integer
                                              runAsNonRoot:
                                                type: boolean
                                              runAsUser:
                                                format: int64
                                                type: integer
                                              seLinuxOptions:
                                                properties:
                                                  level:
                                                    type: string
                                                  role:
                                                    type: string
                                                  type:
                                                    type: string
                                                  user:
                                                    type: string
                                                type: object
                                              seccompProfile:
                                                properties:
                                                  localhostProfile:
                                                    type: string
                                                  type:
                                                    type: string
                                                required:
                                                - type
                                                type: object
                                              windowsOptions:
                                                properties:
                                                  gmsaCredentialSpec:
                                                    type: string
                                                  gmsaCredentialSpecName:
                                                    type: string
                                                  hostProcess:
                                                    type: boolean
                                                  runAsUserName:
                                                    type: string
                                                type: object
                                            type: object
                                          startupProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          stdin:
                                            type: boolean
                                          stdinOnce:
                                            type: boolean
                                          terminationMessagePath:
                                            type: string
                                          terminationMessagePolicy:
                                            type: string
                                          tty:
                                            type: boolean
                                          volumeDevices:
                                            items:
                                              properties:
                                                devicePath:
                                                  type: string
                                                name:
                                                  type: string
                                              required:
                                              - devicePath
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - devicePath
                                            x-kubernetes-list-type: map
                                          volumeMounts:
                                            items:
                                              properties:
                                                bindMountOptions:
                                                  items:
                                                    type: string
                                                  type: array
                                                mountPath:
                                                  type: string
                                                mountPropagation:
                                                  type: string
                                                name:
                                                  type: string
                                                readOnly:
                                                  type: boolean
                                                recursiveReadOnly:
                                                  type: string
                                                subPath:
                                                  type: string
                                                subPathExpr:
                                                  type: string
                                              required:
                                              - mountPath
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - mountPath
                                            x-kubernetes-list-type: map
                                          workingDir:
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    dnsConfig:
                                      properties:
                                        nameservers:
                                          items:
                                            type: string
                                          type: array
                                        options:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            type: object
                                          type: array
                                        searches:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    dnsPolicy:
                                      type: string
                                    enableServiceLinks:
                                      type: boolean
                                    ephemeralContainers:
                                      items:
                                        properties:
                                          args:
                                            items:
                                              type: string
                                            type: array
                                          command:
                                            items:
                                              type: string
                                            type: array
                                          env:
                                            items:
                                              properties:
                                                name:
                                                  type: string
                                                value:
                                                  type: string
                                                valueFrom:
                                                  properties:
                                                    configMapKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - key
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    fieldRef:
                                                      properties:
                                                        apiVersion:
                                                          type: string
                                                        fieldPath:
                                                          type: string
                                                      required:
                                                      - fieldPath
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    fileKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        optional:
                                                          default: false
                                                          type: boolean
                                                        path:
                                                          type: string
                                                        volumeName:
                                                          type: string
                                                      required:
                                                      - key
                                                      - path
                                                      - volumeName
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    resourceFieldRef:
                                                      properties:
                                                        containerName:
                                                          type: string
                                                        divisor:
                                                          anyOf:
                                                          - type: integer
                                                          - type: string
                                                          pattern: >-
                                                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                          x-kubernetes-int-or-string: true
                                                        resource:
                                                          type: string
                                                      required:
                                                      - resource
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    secretKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - key
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                  type: object
                                              required:
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - name
                                            x-kubernetes-list-type: map
                                          envFrom:
                                            items:
                                              properties:
                                                configMapRef:
                                                  properties:
                                                    name:
                                                      default: ""
                                                      type: string
                                                    optional:
                                                      type: boolean
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                prefix:
                                                  type: string
                                                secretRef:
                                                  properties:
                                                    name:
                                                      default: ""
                                                      type: string
                                                    optional:
                                                      type: boolean
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                              type: object
                                            type: array
                                          image:
                                            type: string
                                          imagePullPolicy:
                                            type: string
                                          lifecycle:
                                            properties:
                                              postStart:
                                                properties:
                                                  exec:
                                                    properties:
                                                      command:
                                                        items:
                                                          type: string
                                                        type: array
                                                    type: object
                                                  httpGet:
                                                    properties:
                                                      host:
                                                        type: string
                                                      httpHeaders:
                                                        items:
                                                          properties:
                                                            name:
                                                              type: string
                                                            value:
                                                              type: string
                                                          required:
                                                          - name
                                                          - value
                                                          type: object
                                                        type: array
                                                      path:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                      protocol:
                                                        type: string
                                                      scheme:
                                                        type: string
                                                    required:
                                                    - port
                                                    type: object
                                                  sleep:
                                                    properties:
                                                      seconds:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - seconds
                                                    type: object
                                                  tcpSocket:
                                                    properties:
                                                      host:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                    required:
                                                    - port
                                                    type: object
                                                type: object
                                              preStop:
                                                properties:
                                                  exec:
                                                    properties:
                                                      command:
                                                        items:
                                                          type: string
                                                        type: array
                                                    type: object
                                                  httpGet:
                                                    properties:
                                                      host:
                                                        type: string
                                                      httpHeaders:
                                                        items:
                                                          properties:
                                                            name:
                                                              type: string
                                                            value:
                                                              type: string
                                                          required:
                                                          - name
                                                          - value
                                                          type: object
                                                        type: array
                                                      path:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                      protocol:
                                                        type: string
                                                      scheme:
                                                        type: string
                                                    required:
                                                    - port
                                                    type: object
                                                  sleep:
                                                    properties:
                                                      seconds:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - seconds
                                                    type: object
                                                  tcpSocket:
                                                    properties:
                                                      host:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                    required:
                                                    - port
                                                    type: object
                                                type: object
                                              stopSignal:
                                                type: string
                                            type: object
                                          livenessProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          name:
                                            type: string
                                          ports:
                                            items:
                                              properties:
                                                containerPort:
                                                  format: int32
                                                  type: integer
                                                hostIP:
                                                  type: string
                                                hostPort:
                                                  format: int32
                                                  type: integer
                                                name:
                                                  type: string
                                                protocol:
                                                  default: TCP
                                                  type: string
                                              required:
                                              - containerPort
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - containerPort
                                            - protocol
                                            x-kubernetes-list-type: map
                                          readinessProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          resizePolicy:
                                            items:
                                              properties:
                                                resourceName:
                                                  type: string
                                                restartPolicy:
                                                  type: string
                                              required:
                                              - resourceName
                                              - restartPolicy
                                              type: object
                                            type: array
                                          resources:
                                            properties:
                                              claims:
                                                items:
                                                  properties:
                                                    name:
                                                      type: string
                                                    request:
                                                      type: string
                                                  required:
                                                  - name
                                                  type: object
                                                type: array
                                                x-kubernetes-list-map-keys:
                                                - name
                                                x-kubernetes-list-type: map
                                              limits:
                                                additionalProperties:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: >-
                                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                type: object
                                              requests:
                                                additionalProperties:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: >-
                                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                type: object
                                            type: object
                                          restartPolicy:
                                            type: string
                                          restartPolicyRules:
                                            items:
                                              properties:
                                                action:
                                                  type: string
                                                exitCodes:
                                                  properties:
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        format: int32
                                                        type: integer
                                                      type: array
                                                      x-kubernetes-list-type: set
                                                  required:
                                                  - operator
                                                  type: object
                                              required:
                                              - action
                                              type: object
                                            type: array
                                          securityContext:
                                            properties:
                                              allowPrivilegeEscalation:
                                                type: boolean
                                              appArmorProfile:
                                                properties:
                                                  localhostProfile:
                                                    type: string
                                                  type:
                                                    type: string
                                                required:
                                                - type
                                                type: object
                                              capabilities:
                                                properties:
                                                  add:
                                                    items:
                                                      type: string
                                                    type: array
                                                  drop:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              privileged:
                                                type: boolean
                                              procMount:
                                                type: string
                                              readOnlyRootFilesystem:
                                                type: boolean
                                              runAsGroup:
                                                format: int64
                                                type: integer
                                              runAsNonRoot:
                                                type: boolean
                                              runAsUser:
                                                format: int64
                                                type: integer
                                              seLinuxOptions:
                                                properties:
                                                  level:
                                                    type: string
                                                  role:
                                                    type: string
                                                  type:
                                                    type: string
                                                  user:
                                                    type: string
                                                type: object
                                              seccompProfile:
                                                properties:
                                                  localhostProfile:
                                                    type: string
                                                  type:
                                                    type: string
                                                required:
                                                - type
                                                type: object
                                              windowsOptions:
                                                properties:
                                                  gmsaCredentialSpec:
                                                    type: string
                                                  gmsaCredentialSpecName:
                                                    type: string
                                                  hostProcess:
                                                    type: boolean
                                                  runAsUserName:
                                                    type: string
                                                type: object
                                            type: object
                                          startupProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          stdin:
                                            type: boolean
                                          stdinOnce:
                                            type: boolean
                                          targetContainerName:
                                            type: string
                                          terminationMessagePath:
                                            type: string
                                          terminationMessagePolicy:
                                            type: string
                                          tty:
                                            type: boolean
                                          volumeDevices:
                                            items:
                                              properties:
                                                devicePath:
                                                  type: string
                                                name:
                                                  type: string
                                              required:
                                              - devicePath
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - devicePath
                                            x-kubernetes-list-type: map
                                          volumeMounts:
                                            items:
                                              properties:
                                                bindMountOptions:
                                                  items:
                                                    type: string
                                                  type: array
                                                mountPath:
                                                  type: string
                                                mountPropagation:
                                                  type: string
                                                name:
                                                  type: string
                                                readOnly:
                                                  type: boolean
                                                recursiveReadOnly:
                                                  type: string
                                                subPath:
                                                  type: string
                                                subPathExpr:
                                                  type: string
                                              required:
                                              - mountPath
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - mountPath
                                            x-kubernetes-list-type: map
                                          workingDir:
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    evictionResponders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          priority:
                                            format: int32
                                            type: integer
                                        required:
                                        - name
                                        - priority
                                        type: object
                                      type: array
                                    hostAliases:
                                      items:
                                        properties:
                                          hostnames:
                                            items:
                                              type: string
                                            type: array
                                          ip:
                                            type: string
                                        required:
                                        - ip
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - ip
                                      x-kubernetes-list-type: map
                                    hostIPC:
                                      type: boolean
                                    hostNetwork:
                                      type: boolean
                                    hostPID:
                                      type: boolean
                                    hostUsers:
                                      type: boolean
                                    hostname:
                                      type: string
                                    hostnameOverride:
                                      type: string
                                    imagePullSecrets:
                                      items:
                                        properties:
                                          name:
                                            default: ""
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    initContainers:
                                      items:
                                        properties:
                                          args:
                                            items:
                                              type: string
                                            type: array
                                          command:
                                            items:
                                              type: string
                                            type: array
                                          env:
                                            items:
                                              properties:
                                                name:
                                                  type: string
                                                value:
                                                  type: string
                                                valueFrom:
                                                  properties:
                                                    configMapKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - key
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    fieldRef:
                                                      properties:
                                                        apiVersion:
                                                          type: string
                                                        fieldPath:
                                                          type: string
                                                      required:
                                                      - fieldPath
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    fileKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        optional:
                                                          default: false
                                                          type: boolean
                                                        path:
                                                          type: string
                                                        volumeName:
                                                          type: string
                                                      required:
                                                      - key
                                                      - path
                                                      - volumeName
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    resourceFieldRef:
                                                      properties:
                                                        containerName:
                                                          type: string
                                                        divisor:
                                                          anyOf:
                                                          - type: integer
                                                          - type: string
                                                          pattern: >-
                                                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                          x-kubernetes-int-or-string: true
                                                        resource:
                                                          type: string
                                                      required:
                                                      - resource
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    secretKeyRef:
                                                      properties:
                                                        key:
                                                          type: string
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - key
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                  type: object
                                              required:
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - name
                                            x-kubernetes-list-type: map
                                          envFrom:
                                            items:
                                              properties:
                                                configMapRef:
                                                  properties:
                                                    name:
                                                      default: ""
                                                      type: string
                                                    optional:
                                                      type: boolean
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                prefix:
                                                  type: string
                                                secretRef:
                                                  properties:
                                                    name:
                                                      default: ""
                                                      type: string
                                                    optional:
                                                      type: boolean
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                              type: object
                                            type: array
                                          image:
                                            type: string
                                          imagePullPolicy:
                                            type: string
                                          lifecycle:
                                            properties:
                                              postStart:
                                                properties:
                                                  exec:
                                                    properties:
                                                      command:
                                                        items:
                                                          type: string
                                                        type: array
                                                    type: object
                                                  httpGet:
                                                    properties:
                                                      host:
                                                        type: string
                                                      httpHeaders:
                                                        items:
                                                          properties:
                                                            name:
                                                              type: string
                                                            value:
                                                              type: string
                                                          required:
                                                          - name
                                                          - value
                                                          type: object
                                                        type: array
                                                      path:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                      protocol:
                                                        type: string
                                                      scheme:
                                                        type: string
                                                    required:
                                                    - port
                                                    type: object
                                                  sleep:
                                                    properties:
                                                      seconds:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - seconds
                                                    type: object
                                                  tcpSocket:
                                                    properties:
                                                      host:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                    required:
                                                    - port
                                                    type: object
                                                type: object
                                              preStop:
                                                properties:
                                                  exec:
                                                    properties:
                                                      command:
                                                        items:
                                                          type: string
                                                        type: array
                                                    type: object
                                                  httpGet:
                                                    properties:
                                                      host:
                                                        type: string
                                                      httpHeaders:
                                                        items:
                                                          properties:
                                                            name:
                                                              type: string
                                                            value:
                                                              type: string
                                                          required:
                                                          - name
                                                          - value
                                                          type: object
                                                        type: array
                                                      path:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                      protocol:
                                                        type: string
                                                      scheme:
                                                        type: string
                                                    required:
                                                    - port
                                                    type: object
                                                  sleep:
                                                    properties:
                                                      seconds:
                                                        format: int64
                                                        type: integer
                                                    required:
                                                    - seconds
                                                    type: object
                                                  tcpSocket:
                                                    properties:
                                                      host:
                                                        type: string
                                                      port:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        x-kubernetes-int-or-string: true
                                                    required:
                                                    - port
                                                    type: object
                                                type: object
                                              stopSignal:
                                                type: string
                                            type: object
                                          livenessProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          name:
                                            type: string
                                          ports:
                                            items:
                                              properties:
                                                containerPort:
                                                  format: int32
                                                  type: integer
                                                hostIP:
                                                  type: string
                                                hostPort:
                                                  format: int32
                                                  type: integer
                                                name:
                                                  type: string
                                                protocol:
                                                  default: TCP
                                                  type: string
                                              required:
                                              - containerPort
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - containerPort
                                            - protocol
                                            x-kubernetes-list-type: map
                                          readinessProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          resizePolicy:
                                            items:
                                              properties:
                                                resourceName:
                                                  type: string
                                                restartPolicy:
                                                  type: string
                                              required:
                                              - resourceName
                                              - restartPolicy
                                              type: object
                                            type: array
                                          resources:
                                            properties:
                                              claims:
                                                items:
                                                  properties:
                                                    name:
                                                      type: string
                                                    request:
                                                      type: string
                                                  required:
                                                  - name
                                                  type: object
                                                type: array
                                                x-kubernetes-list-map-keys:
                                                - name
                                                x-kubernetes-list-type: map
                                              limits:
                                                additionalProperties:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: >-
                                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                type: object
                                              requests:
                                                additionalProperties:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  pattern: >-
                                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                  x-kubernetes-int-or-string: true
                                                type: object
                                            type: object
                                          restartPolicy:
                                            type: string
                                          restartPolicyRules:
                                            items:
                                              properties:
                                                action:
                                                  type: string
                                                exitCodes:
                                                  properties:
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        format: int32
                                                        type: integer
                                                      type: array
                                                      x-kubernetes-list-type: set
                                                  required:
                                                  - operator
                                                  type: object
                                              required:
                                              - action
                                              type: object
                                            type: array
                                          securityContext:
                                            properties:
                                              allowPrivilegeEscalation:
                                                type: boolean
                                              appArmorProfile:
                                                properties:
                                                  localhostProfile:
                                                    type: string
                                                  type:
                                                    type: string
                                                required:
                                                - type
                                                type: object
                                              capabilities:
                                                properties:
                                                  add:
                                                    items:
                                                      type: string
                                                    type: array
                                                  drop:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              privileged:
                                                type: boolean
                                              procMount:
                                                type: string
                                              readOnlyRootFilesystem:
                                                type: boolean
                                              runAsGroup:
                                                format: int64
                                                type: integer
                                              runAsNonRoot:
                                                type: boolean
                                              runAsUser:
                                                format: int64
                                                type: integer
                                              seLinuxOptions:
                                                properties:
                                                  level:
                                                    type: string
                                                  role:
                                                    type: string
                                                  type:
                                                    type: string
                                                  user:
                                                    type: string
                                                type: object
                                              seccompProfile:
                                                properties:
                                                  localhostProfile:
                                                    type: string
                                                  type:
                                                    type: string
                                                required:
                                                - type
                                                type: object
                                              windowsOptions:
                                                properties:
                                                  gmsaCredentialSpec:
                                                    type: string
                                                  gmsaCredentialSpecName:
                                                    type: string
                                                  hostProcess:
                                                    type: boolean
                                                  runAsUserName:
                                                    type: string
                                                type: object
                                            type: object
                                          startupProbe:
                                            properties:
                                              exec:
                                                properties:
                                                  command:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              failureThreshold:
                                                format: int32
                                                type: integer
                                              grpc:
                                                properties:
                                                  mode:
                                                    type: string
                                                  port:
                                                    format: int32
                                                    type: integer
                                                  service:
                                                    default: ""
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              httpGet:
                                                properties:
                                                  host:
                                                    type: string
                                                  httpHeaders:
                                                    items:
                                                      properties:
                                                        name:
                                                          type: string
                                                        value:
                                                          type: string
                                                      required:
                                                      - name
                                                      - value
                                                      type: object
                                                    type: array
                                                  path:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                  protocol:
                                                    type: string
                                                  scheme:
                                                    type: string
                                                required:
                                                - port
                                                type: object
                                              initialDelaySeconds:
                                                format: int32
                                                type: integer
                                              periodSeconds:
                                                format: int32
                                                type: integer
                                              successThreshold:
                                                format: int32
                                                type: integer
                                              tcpSocket:
                                                properties:
                                                  host:
                                                    type: string
                                                  port:
                                                    anyOf:
                                                    - type: integer
                                                    - type: string
                                                    x-kubernetes-int-or-string: true
                                                required:
                                                - port
                                                type: object
                                              terminationGracePeriodSeconds:
                                                format: int64
                                                type: integer
                                              timeoutSeconds:
                                                format: int32
                                                type: integer
                                            type: object
                                          stdin:
                                            type: boolean
                                          stdinOnce:
                                            type: boolean
                                          terminationMessagePath:
                                            type: string
                                          terminationMessagePolicy:
                                            type: string
                                          tty:
                                            type: boolean
                                          volumeDevices:
                                            items:
                                              properties:
                                                devicePath:
                                                  type: string
                                                name:
                                                  type: string
                                              required:
                                              - devicePath
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - devicePath
                                            x-kubernetes-list-type: map
                                          volumeMounts:
                                            items:
                                              properties:
                                                bindMountOptions:
                                                  items:
                                                    type: string
                                                  type: array
                                                mountPath:
                                                  type: string
                                                mountPropagation:
                                                  type: string
                                                name:
                                                  type: string
                                                readOnly:
                                                  type: boolean
                                                recursiveReadOnly:
                                                  type: string
                                                subPath:
                                                  type: string
                                                subPathExpr:
                                                  type: string
                                              required:
                                              - mountPath
                                              - name
                                              type: object
                                            type: array
                                            x-kubernetes-list-map-keys:
                                            - mountPath
                                            x-kubernetes-list-type: map
                                          workingDir:
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    nodeName:
                                      type: string
                                    nodeSelector:
                                      additionalProperties:
                                        type: string
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    os:
                                      properties:
                                        name:
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    overhead:
                                      additionalProperties:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: >-
                                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                        x-kubernetes-int-or-string: true
                                      type: object
                                    preemptionPolicy:
                                      type: string
                                    priority:
                                      format: int32
                                      type: integer
                                    priorityClassName:
                                      type: string
                                    readinessGates:
                                      items:
                                        properties:
                                          conditionType:
                                            type: string
                                        required:
                                        - conditionType
                                        type: object
                                      type: array
                                    resourceClaims:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          resourceClaimName:
                                            type: string
                                          resourceClaimTemplateName:
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    resources:
                                      properties:
                                        claims:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              request:
                                                type: string
                                            required:
                                            - name
                                            type: object
                                          type: array
                                          x-kubernetes-list-map-keys:
                                          - name
                                          x-kubernetes-list-type: map
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: >-
                                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: >-
                                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    restartPolicy:
                                      type: string
                                    runtimeClassName:
                                      type: string
                                    schedulerName:
                                      type: string
                                    schedulingGates:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                    schedulingGroup:
                                      properties:
                                        podGroupName:
                                          type: string
                                      type: object
                                    securityContext:
                                      properties:
                                        appArmorProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        fsGroup:
                                          format: int64
                                          type: integer
                                        fsGroupChangePolicy:
                                          type: string
                                        runAsGroup:
                                          format: int64
                                          type: integer
                                        runAsNonRoot:
                                          type: boolean
                                        runAsUser:
                                          format: int64
                                          type: integer
                                        seLinuxChangePolicy:
                                          type: string
                                        seLinuxOptions:
                                          properties:
                                            level:
                                              type: string
                                            role:
                                              type: string
                                            type:
                                              type: string
                                            user:
                                              type: string
                                          type: object
                                        seccompProfile:
                                          properties:
                                            localhostProfile:
                                              type: string
                                            type:
                                              type: string
                                          required:
                                          - type
                                          type: object
                                        supplementalGroups:
                                          items:
                                            format: int64
                                            type: integer
                                          type: array
                                        supplementalGroupsPolicy:
                                          type: string
                                        sysctls:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        windowsOptions:
                                          properties:
                                            gmsaCredentialSpec:
                                              type: string
                                            gmsaCredentialSpecName:
                                              type: string
                                            hostProcess:
                                              type: boolean
                                            runAsUserName:
                                              type: string
                                          type: object
                                      type: object
                                    serviceAccount:
                                      type: string
                                    serviceAccountName:
                                      type: string
                                    setHostnameAsFQDN:
                                      type: boolean
                                    shareProcessNamespace:
                                      type: boolean
                                    subdomain:
                                      type: string
                                    terminationGracePeriodSeconds:
                                      format: int64
                                      type: integer
                                    tolerations:
                                      items:
                                        properties:
                                          effect:
                                            type: string
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          tolerationSeconds:
                                            format: int64
                                            type: integer
                                          value:
                                            type: string
                                        type: object
                                      type: array
                                    topologySpreadConstraints:
                                      items:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          matchLabelKeys:
                                            items:
                                              type: string
                                            type: array
                                          maxSkew:
                                            format: int32
                                            type: integer
                                          minDomains:
                                            format: int32
                                            type: integer
                                          nodeAffinityPolicy:
                                            type: string
                                          nodeTaintsPolicy:
                                            type: string
                                          topologyKey:
                                            type: string
                                          whenUnsatisfiable:
                                            type: string
                                        required:
                                        - maxSkew
                                        - topologyKey
                                        - whenUnsatisfiable
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - topologyKey
                                      - whenUnsatisfiable
                                      x-kubernetes-list-type: map
                                    volumes:
                                      items:
                                        properties:
                                          awsElasticBlockStore:
                                            properties:
                                              fsType:
                                                type: string
                                              partition:
                                                format: int32
                                                type: integer
                                              readOnly:
                                                type: boolean
                                              volumeID:
                                                type: string
                                            required:
                                            - volumeID
                                            type: object
                                          azureDisk:
                                            properties:
                                              cachingMode:
                                                type: string
                                              diskName:
                                                type: string
                                              diskURI:
                                                type: string
                                              fsType:
                                                default: ext4
                                                type: string
                                              kind:
                                                type: string
                                              readOnly:
                                                default: false
                                                type: boolean
                                            required:
                                            - diskName
                                            - diskURI
                                            type: object
                                          azureFile:
                                            properties:
                                              readOnly:
                                                type: boolean
                                              secretName:
                                                type: string
                                              shareName:
                                                type: string
                                            required:
                                            - secretName
                                            - shareName
                                            type: object
                                          cephfs:
                                            properties:
                                              monitors:
                                                items:
                                                  type: string
                                                type: array
                                              path:
                                                type: string
                                              readOnly:
                                                type: boolean
                                              secretFile:
                                                type: string
                                              secretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              user:
                                                type: string
                                            required:
                                            - monitors
                                            type: object
                                          cinder:
                                            properties:
                                              fsType:
                                                type: string
                                              readOnly:
                                                type: boolean
                                              secretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              volumeID:
                                                type: string
                                            required:
                                            - volumeID
                                            type: object
                                          configMap:
                                            properties:
                                              defaultMode:
                                                format: int32
                                                type: integer
                                              defaultUser:
                                                format: int64
                                                type: integer
                                              items:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    mode:
                                                      format: int32
                                                      type: integer
                                                    path:
                                                      type: string
                                                    user:
                                                      format: int64
                                                      type: integer
                                                  required:
                                                  - key
                                                  - path
                                                  type: object
                                                type: array
                                              name:
                                                default: ""
                                                type: string
                                              optional:
                                                type: boolean
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          csi:
                                            properties:
                                              driver:
                                                type: string
                                              fsType:
                                                type: string
                                              nodePublishSecretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              readOnly:
                                                type: boolean
                                              volumeAttributes:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            required:
                                            - driver
                                            type: object
                                          downwardAPI:
                                            properties:
                                              defaultMode:
                                                format: int32
                                                type: integer
                                              defaultUser:
                                                format: int64
                                                type: integer
                                              items:
                                                items:
                                                  properties:
                                                    fieldRef:
                                                      properties:
                                                        apiVersion:
                                                          type: string
                                                        fieldPath:
                                                          type: string
                                                      required:
                                                      - fieldPath
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    mode:
                                                      format: int32
                                                      type: integer
                                                    path:
                                                      type: string
                                                    resourceFieldRef:
                                                      properties:
                                                        containerName:
                                                          type: string
                                                        divisor:
                                                          anyOf:
                                                          - type: integer
                                                          - type: string
                                                          pattern: >-
                                                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                          x-kubernetes-int-or-string: true
                                                        resource:
                                                          type: string
                                                      required:
                                                      - resource
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    user:
                                                      format: int64
                                                      type: integer
                                                  required:
                                                  - path
                                                  type: object
                                                type: array
                                            type: object
                                          emptyDir:
                                            properties:
                                              medium:
                                                type: string
                                              mode:
                                                format: int32
                                                type: integer
                                              sizeLimit:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: >-
                                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                x-kubernetes-int-or-string: true
                                            type: object
                                          ephemeral:
                                            properties:
                                              volumeClaimTemplate:
                                                properties:
                                                  metadata:
                                                    properties:
                                                      annotations:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                      finalizers:
                                                        items:
                                                          type: string
                                                        type: array
                                                      labels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                      name:
                                                        type: string
                                                      namespace:
                                                        type: string
                                                    type: object
                                                  spec:
                                                    properties:
                                                      accessModes:
                                                        items:
                                                          type: string
                                                        type: array
                                                      dataSource:
                                                        properties:
                                                          apiGroup:
                                                            type: string
                                                          kind:
                                                            type: string
                                                          name:
                                                            type: string
                                                        required:
                                                        - kind
                                                        - name
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      dataSourceRef:
                                                        properties:
                                                          apiGroup:
                                                            type: string
                                                          kind:
                                                            type: string
                                                          name:
                                                            type: string
                                                          namespace:
                                                            type: string
                                                        required:
                                                        - kind
                                                        - name
                                                        type: object
                                                      resources:
                                                        properties:
                                                          limits:
                                                            additionalProperties:
                                                              anyOf:
                                                              - type: integer
                                                              - type: string
                                                              pattern: >-
                                                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                              x-kubernetes-int-or-string: true
                                                            type: object
                                                          requests:
                                                            additionalProperties:
                                                              anyOf:
                                                              - type: integer
                                                              - type: string
                                                              pattern: >-
                                                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                              x-kubernetes-int-or-string: true
                                                            type: object
                                                        type: object
                                                      selector:
                                                        properties:
                                                          matchExpressions:
                                                            items:
                                                              properties:
                                                                key:
                                                                  type: string
                                                                operator:
                                                                  type: string
                                                                values:
                                                                  items:
                                                                    type: string
                                                                  type: array
                                                              required:
                                                              - key
                                                              - operator
                                                              type: object
                                                            type: array
                                                          matchLabels:
                                                            additionalProperties:
                                                              type: string
                                                            type: object
                                                        type: object
                                                        x-kubernetes-map-type: atomic
                                                      storageClassName:
                                                        type: string
                                                      volumeAttributesClassName:
                                                        type: string
                                                      volumeMode:
                                                        type: string
                                                      volumeName:
                                                        type: string
                                                    type: object
                                                required:
                                                - spec
                                                type: object
                                            type: object
                                          fc:
                                            properties:
                                              fsType:
                                                type: string
                                              lun:
                                                format: int32
                                                type: integer
                                              readOnly:
                                                type: boolean
                                              targetWWNs:
                                                items:
                                                  type: string
                                                type: array
                                              wwids:
                                                items:
                                                  type: string
                                                type: array
                                            type: object
                                          flexVolume:
                                            properties:
                                              driver:
                                                type: string
                                              fsType:
                                                type: string
                                              options:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                              readOnly:
                                                type: boolean
                                              secretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                            required:
                                            - driver
                                            type: object
                                          flocker:
                                            properties:
                                              datasetName:
                                                type: string
                                              datasetUUID:
                                                type: string
                                            type: object
                                          gcePersistentDisk:
                                            properties:
                                              fsType:
                                                type: string
                                              partition:
                                                format: int32
                                                type: integer
                                              pdName:
                                                type: string
                                              readOnly:
                                                type: boolean
                                            required:
                                            - pdName
                                            type: object
                                          gitRepo:
                                            properties:
                                              directory:
                                                type: string
                                              repository:
                                                type: string
                                              revision:
                                                type: string
                                            required:
                                            - repository
                                            type: object
                                          glusterfs:
                                            properties:
                                              endpoints:
                                                type: string
                                              path:
                                                type: string
                                              readOnly:
                                                type: boolean
                                            required:
                                            - endpoints
                                            - path
                                            type: object
                                          hostPath:
                                            properties:
                                              path:
                                                type: string
                                              type:
                                                type: string
                                            required:
                                            - path
                                            type: object
                                          image:
                                            properties:
                                              pullPolicy:
                                                type: string
                                              reference:
                                                type: string
                                            type: object
                                          iscsi:
                                            properties:
                                              chapAuthDiscovery:
                                                type: boolean
                                              chapAuthSession:
                                                type: boolean
                                              fsType:
                                                type: string
                                              initiatorName:
                                                type: string
                                              iqn:
                                                type: string
                                              iscsiInterface:
                                                default: default
                                                type: string
                                              lun:
                                                format: int32
                                                type: integer
                                              portals:
                                                items:
                                                  type: string
                                                type: array
                                              readOnly:
                                                type: boolean
                                              secretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              targetPortal:
                                                type: string
                                            required:
                                            - iqn
                                            - lun
                                            - targetPortal
                                            type: object
                                          name:
                                            type: string
                                          nfs:
                                            properties:
                                              path:
                                                type: string
                                              readOnly:
                                                type: boolean
                                              server:
                                                type: string
                                            required:
                                            - path
                                            - server
                                            type: object
                                          persistentVolumeClaim:
                                            properties:
                                              claimName:
                                                type: string
                                              readOnly:
                                                type: boolean
                                            required:
                                            - claimName
                                            type: object
                                          photonPersistentDisk:
                                            properties:
                                              fsType:
                                                type: string
                                              pdID:
                                                type: string
                                            required:
                                            - pdID
                                            type: object
                                          portworxVolume:
                                            properties:
                                              fsType:
                                                type: string
                                              readOnly:
                                                type: boolean
                                              volumeID:
                                                type: string
                                            required:
                                            - volumeID
                                            type: object
                                          projected:
                                            properties:
                                              defaultMode:
                                                format: int32
                                                type: integer
                                              defaultUser:
                                                format: int64
                                                type: integer
                                              sources:
                                                items:
                                                  properties:
                                                    clusterTrustBundle:
                                                      properties:
                                                        labelSelector:
                                                          properties:
                                                            matchExpressions:
                                                              items:
                                                                properties:
                                                                  key:
                                                                    type: string
                                                                  operator:
                                                                    type: string
                                                                  values:
                                                                    items:
                                                                      type: string
                                                                    type: array
                                                                required:
                                                                - key
                                                                - operator
                                                                type: object
                                                              type: array
                                                            matchLabels:
                                                              additionalProperties:
                                                                type: string
                                                              type: object
                                                          type: object
                                                          x-kubernetes-map-type: atomic
                                                        name:
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                        path:
                                                          type: string
                                                        signerName:
                                                          type: string
                                                        user:
                                                          format: int64
                                                          type: integer
                                                      required:
                                                      - path
                                                      type: object
                                                    configMap:
                                                      properties:
                                                        items:
                                                          items:
                                                            properties:
                                                              key:
                                                                type: string
                                                              mode:
                                                                format: int32
                                                                type: integer
                                                              path:
                                                                type: string
                                                              user:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - key
                                                            - path
                                                            type: object
                                                          type: array
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    downwardAPI:
                                                      properties:
                                                        items:
                                                          items:
                                                            properties:
                                                              fieldRef:
                                                                properties:
                                                                  apiVersion:
                                                                    type: string
                                                                  fieldPath:
                                                                    type: string
                                                                required:
                                                                - fieldPath
                                                                type: object
                                                                x-kubernetes-map-type: atomic
                                                              mode:
                                                                format: int32
                                                                type: integer
                                                              path:
                                                                type: string
                                                              resourceFieldRef:
                                                                properties:
                                                                  containerName:
                                                                    type: string
                                                                  divisor:
                                                                    anyOf:
                                                                    - type: integer
                                                                    - type: string
                                                                    pattern: >-
                                                                      ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                                    x-kubernetes-int-or-string: true
                                                                  resource:
                                                                    type: string
                                                                required:
                                                                - resource
                                                                type: object
                                                                x-kubernetes-map-type: atomic
                                                              user:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - path
                                                            type: object
                                                          type: array
                                                      type: object
                                                    podCertificate:
                                                      properties:
                                                        certificateChainPath:
                                                          type: string
                                                        credentialBundlePath:
                                                          type: string
                                                        keyPath:
                                                          type: string
                                                        keyType:
                                                          type: string
                                                        maxExpirationSeconds:
                                                          format: int32
                                                          type: integer
                                                        signerName:
                                                          type: string
                                                        user:
                                                          format: int64
                                                          type: integer
                                                        userAnnotations:
                                                          additionalProperties:
                                                            type: string
                                                          type: object
                                                      required:
                                                      - keyType
                                                      - signerName
                                                      type: object
                                                    secret:
                                                      properties:
                                                        items:
                                                          items:
                                                            properties:
                                                              key:
                                                                type: string
                                                              mode:
                                                                format: int32
                                                                type: integer
                                                              path:
                                                                type: string
                                                              user:
                                                                format: int64
                                                                type: integer
                                                            required:
                                                            - key
                                                            - path
                                                            type: object
                                                          type: array
                                                        name:
                                                          default: ""
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      type: object
                                                      x-kubernetes-map-type: atomic
                                                    serviceAccountToken:
                                                      properties:
                                                        audience:
                                                          type: string
                                                        expirationSeconds:
                                                          format: int64
                                                          type: integer
                                                        path:
                                                          type: string
                                                        user:
                                                          format: int64
                                                          type: integer
                                                      required:
                                                      - path
                                                      type: object
                                                  type: object
                                                type: array
                                            type: object
                                          quobyte:
                                            properties:
                                              group:
                                                type: string
                                              readOnly:
                                                type: boolean
                                              registry:
                                                type: string
                                              tenant:
                                                type: string
                                              user:
                                                type: string
                                              volume:
                                                type: string
                                            required:
                                            - registry
                                            - volume
                                            type: object
                                          rbd:
                                            properties:
                                              fsType:
                                                type: string
                                              image:
                                                type: string
                                              keyring:
                                                default: /etc/ceph/keyring
                                                type: string
                                              monitors:
                                                items:
                                                  type: string
                                                type: array
                                              pool:
                                                default: rbd
                                                type: string
                                              readOnly:
                                                type: boolean
                                              secretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              user:
                                                default: admin
                                                type: string
                                            required:
                                            - image
                                            - monitors
                                            type: object
                                          scaleIO:
                                            properties:
                                              fsType:
                                                default: xfs
                                                type: string
                                              gateway:
                                                type: string
                                              protectionDomain:
                                                type: string
                                              readOnly:
                                                type: boolean
                                              secretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              sslEnabled:
                                                type: boolean
                                              storageMode:
                                                default: ThinProvisioned
                                                type: string
                                              storagePool:
                                                type: string
                                              system:
                                                type: string
                                              volumeName:
                                                type: string
                                            required:
                                            - gateway
                                            - secretRef
                                            - system
                                            type: object
                                          secret:
                                            properties:
                                              defaultMode:
                                                format: int32
                                                type: integer
                                              defaultUser:
                                                format: int64
                                                type: integer
                                              items:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    mode:
                                                      format: int32
                                                      type: integer
                                                    path:
                                                      type: string
                                                    user:
                                                      format: int64
                                                      type: integer
                                                  required:
                                                  - key
                                                  - path
                                                  type: object
                                                type: array
                                              optional:
                                                type: boolean
                                              secretName:
                                                type: string
                                            type: object
                                          storageos:
                                            properties:
                                              fsType:
                                                type: string
                                              readOnly:
                                                type: boolean
                                              secretRef:
                                                properties:
                                                  name:
                                                    default: ""
                                                    type: string
                                                type: object
                                                x-kubernetes-map-type: atomic
                                              volumeName:
                                                type: string
                                              volumeNamespace:
                                                type: string
                                            type: object
                                          vsphereVolume:
                                            properties:
                                              fsType:
                                                type: string
                                              storagePolicyID:
                                                type: string
                                              storagePolicyName:
                                                type: string
                                              volumePath:
                                                type: string
                                            required:
                                            - volumePath
                                            type: object
                                        required:
                                        - name
                                        type: object
                                      type: array
                                      x-kubernetes-list-map-keys:
                                      - name
                                      x-kubernetes-list-type: map
                                  required:
                                  - containers
                                  type: object
                              type: object
                            ttlSecondsAfterFinished:
                              format: int32
                              type: integer
                          required:
                          - template
                          type: object
                      type: object
                  required:
                  - name
                  - template
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              scheduling:
                description: >-
                  Gangs on Kubernetes 1.37, behind the feature gate
                  `JobSetWorkloadAwareSchedulingAPI`. It can change only while the JobSet is suspended.
                properties:
                  disruptionMode:
                    description: Whether the pods are preempted one by one, or together.
                    properties:
                      all:
                        description: The pods are preempted together.
                        type: object
                      single:
                        description: The pods are preempted one by one.
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: must have exactly one of single and all
                      rule: has(self.single) != has(self.all)
                  replicatedJobs:
                    description: The groups. Each ReplicatedJob must be in exactly one.
                    items:
                      description: One group of ReplicatedJobs, or with `job` one group for each Job.
                      properties:
                        disruptionMode:
                          description: Whether the pods are preempted one by one, or together.
                          properties:
                            all:
                              description: The pods are preempted together.
                              type: object
                            single:
                              description: The pods are preempted one by one.
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: must have exactly one of single and all
                            rule: has(self.single) != has(self.all)
                        job:
                          description: Makes a group for each Job of the one target.
                          properties:
                            disruptionMode:
                              description: Whether the pods are preempted one by one, or together.
                              properties:
                                all:
                                  description: The pods are preempted together.
                                  type: object
                                single:
                                  description: The pods are preempted one by one.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: must have exactly one of single and all
                                rule: has(self.single) != has(self.all)
                            resourceClaims:
                              description: Claims that the group's pods share. Each pod must declare the same.
                              items:
                                description: A claim that a group's pods share.
                                properties:
                                  name:
                                    description: What the pods call the claim.
                                    type: string
                                  resourceClaimName:
                                    description: An existing ResourceClaim.
                                    type: string
                                  resourceClaimTemplateName:
                                    description: A ResourceClaimTemplate, from which one claim is made for the group.
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 4
                              type: array
                            schedulingConstraints:
                              description: Where the pods may be placed.
                              properties:
                                topology:
                                  description: The domain that holds all of the group's pods.
                                  items:
                                    description: A kind of topology domain.
                                    properties:
                                      key:
                                        description: The node label whose values are the domains.
                                        type: string
                                    required:
                                    - key
                                    type: object
                                  maxItems: 1
                                  type: array
                              type: object
                            schedulingPolicy:
                              description: Whether the pods are placed together. Defaults to `gang`.
                              properties:
                                basic:
                                  description: The pods are placed one by one.
                                  type: object
                                gang:
                                  description: All of the pods are placed, or none.
                                  properties:
                                    minCount:
                                      description: >-
                                        How many pods must be placed together. Defaults to `parallelism`, which is also
                                        the most.
                                      format: int32
                                      minimum: 1
                                      type: integer
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: must have exactly one of basic and gang
                                rule: has(self.basic) != has(self.gang)
                          type: object
                        schedulingConstraints:
                          description: Where the pods may be placed.
                          properties:
                            topology:
                              description: The domain that holds all of the group's pods.
                              items:
                                description: A kind of topology domain.
                                properties:
                                  key:
                                    description: The node label whose values are the domains.
                                    type: string
                                required:
                                - key
                                type: object
                              maxItems: 1
                              type: array
                          type: object
                        schedulingPolicy:
                          description: Whether the pods are placed together. Defaults to `gang`.
                          properties:
                            basic:
                              description: The pods are placed one by one.
                              type: object
                            gang:
                              description: All of the pods are placed, or none.
                              properties:
                                minGroupCount:
                                  description: >-
                                    A number of groups to place together. It is not supported, and is always
                                    refused.
                                  format: int32
                                  type: integer
                              type: object
                              x-kubernetes-validations:
                              - message: minGroupCount is not supported; the size follows from the Jobs
                                rule: "!has(self.minGroupCount)"
                          type: object
                          x-kubernetes-validations:
                          - message: must have exactly one of basic and gang
                            rule: has(self.basic) != has(self.gang)
                        targetReplicatedJobs:
                          description: The ReplicatedJobs in the group.
                          items:
                            maxLength: 256
                            type: string
                          maxItems: 50
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - targetReplicatedJobs
                      type: object
                      x-kubernetes-validations:
                      - message: >-
                          job cannot stand beside schedulingPolicy, schedulingConstraints or
                          disruptionMode
                        rule: "!has(self.job) || !(has(self.schedulingPolicy) || has(self.schedulingConstraints) || has(self.disruptionMode))"
                      - message: job needs exactly one target
                        rule: "!has(self.job) || size(self.targetReplicatedJobs) == 1"
                    maxItems: 50
                    type: array
                  schedulingConstraints:
                    description: Where the pods may be placed.
                    properties:
                      topology:
                        description: The domain that holds all of the group's pods.
                        items:
                          description: A kind of topology domain.
                          properties:
                            key:
                              description: The node label whose values are the domains.
                              type: string
                          required:
                          - key
                          type: object
                        maxItems: 1
                        type: array
                    type: object
                  schedulingPolicy:
                    description: Whether the pods are placed together. Defaults to `gang`.
                    properties:
                      basic:
                        description: The pods are placed one by one.
                        type: object
                      gang:
                        description: All of the pods are placed, or none.
                        properties:
                          minGroupCount:
                            description: >-
                              A number of groups to place together. It is not supported, and is always
                              refused.
                            format: int32
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - message: minGroupCount is not supported; the size follows from the Jobs
                          rule: "!has(self.minGroupCount)"
                    type: object
                    x-kubernetes-validations:
                    - message: must have exactly one of basic and gang
                      rule: has(self.basic) != has(self.gang)
                type: object
                x-kubernetes-validations:
                - message: >-
                    replicatedJobs cannot stand beside schedulingPolicy, schedulingConstraints or
                    disruptionMode
                  rule: "!has(self.replicatedJobs) || size(self.replicatedJobs) == 0 || !(has(self.schedulingPolicy) || has(self.schedulingConstraints) || has(self.disruptionMode))"
              startupPolicy:
                description: >-
                  Whether ReplicatedJobs start one after another. Prefer `dependsOn`, which says
                  more.
                properties:
                  startupPolicyOrder:
                    description: Whether the ReplicatedJobs start together, or one after another.
                    enum:
                    - AnyOrder
                    - InOrder
                    type: string
                required:
                - startupPolicyOrder
                type: object
                x-kubernetes-validations:
                - message: field is immutable
                  rule: self == oldSelf
              successPolicy:
                description: Which Jobs must succeed for the JobSet to complete. By default, all of them.
                properties:
                  operator:
                    description: How many of the targeted Jobs must succeed.
                    enum:
                    - All
                    - Any
                    type: string
                  targetReplicatedJobs:
                    description: The ReplicatedJobs that count. Empty means all.
                    items:
                      type: string
                    type: array
                required:
                - operator
                type: object
                x-kubernetes-validations:
                - message: field is immutable
                  rule: self == oldSelf
              suspend:
                description: Set to true to stop all pods, and back to false to start them again.
                type: boolean
              ttlSecondsAfterFinished:
                description: Deletes the JobSet and its children this many seconds after it ends.
                format: int32
                minimum: 0
                type: integer
              volumeClaimPolicies:
                description: Volumes that the Jobs share. A container mounts one by its template's name.
                items:
                  description: Claims that the Jobs share, and what becomes of them.
                  properties:
                    retentionPolicy:
                      description: Whether the claims outlive the JobSet.
                      properties:
                        whenDeleted:
                          default: Delete
                          description: What deleting the JobSet does to the claims.
                          enum:
                          - Delete
                          - Retain
                          type: string
                      type: object
                    templates:
                      description: >-
                        Each becomes a claim called `<template name>-<jobset>`. Some container must
                        mount it, and no pod may declare a volume of the same name.
                      items:
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          metadata:
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              finalizers:
                                items:
                                  type: string
                                type: array
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                              name:
                                type: string
                              namespace:
                                type: string
                            type: object
                          spec:
                            properties:
                              accessModes:
                                items:
                                  type: string
                                type: array
                              dataSource:
                                properties:
                                  apiGroup:
                                    type: string
                                  kind:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - kind
                                - name
                                type: object
                                x-kubernetes-map-type: atomic
                              dataSourceRef:
                                properties:
                                  apiGroup:
                                    type: string
                                  kind:
                                    type: string
                                  name:
                                    type: string
                                  namespace:
                                    type: string
                                required:
                                - kind
                                - name
                                type: object
                              resources:
                                properties:
                                  limits:
                                    additionalProperties:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      pattern: >-
                                        ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    type: object
                                  requests:
                                    additionalProperties:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      pattern: >-
                                        ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    type: object
                                type: object
                              selector:
                                properties:
                                  matchExpressions:
                                    items:
                                      properties:
                                        key:
                                          type: string
                                        operator:
                                          type: string
                                        values:
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              storageClassName:
                                type: string
                              volumeAttributesClassName:
                                type: string
                              volumeMode:
                                type: string
                              volumeName:
                                type: string
                            type: object
                          status:
                            properties:
                              accessModes:
                                items:
                                  type: string
                                type: array
                              allocatedResourceStatuses:
                                additionalProperties:
                                  type: string
                                type: object
                              allocatedResources:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                type: object
                              capacity:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                type: object
                              conditions:
                                items:
                                  properties:
                                    lastProbeTime:
                                      format: date-time
                                      type: string
                                    lastTransitionTime:
                                      format: date-time
                                      type: string
                                    message:
                                      type: string
                                    reason:
                                      type: string
                                    status:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - status
                                  - type
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - type
                                x-kubernetes-list-type: map
                              currentVolumeAttributesClassName:
                                type: string
                              healthStatus:
                                properties:
                                  healthConditions:
                                    items:
                                      properties:
                                        message:
                                          type: string
                                        reason:
                                          type: string
                                        status:
                                          type: string
                                      required:
                                      - reason
                                      - status
                                      type: object
                                    type: array
                                  lastTransitionTime:
                                    format: date-time
                                    type: string
                                type: object
                              modifyVolumeStatus:
                                properties:
                                  status:
                                    type: string
                                  targetVolumeAttributesClassName:
                                    type: string
                                required:
                                - status
                                type: object
                              phase:
                                type: string
                            type: object
                        type: object
                      maxItems: 50
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: a claim template cannot set a namespace; claims are made in the JobSet's
                    rule: "!has(self.templates) || !self.templates.exists(claim, has(claim.metadata) && has(claim.metadata.__namespace__) && claim.metadata.__namespace__ != '')"
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: field is immutable
                  rule: self == oldSelf
            type: object
            x-kubernetes-validations:
            - message: >-
                startupPolicy InOrder and dependsOn are mutually exclusive; keep dependsOn and
                use AnyOrder
              rule: "!has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder' || !has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn))"
            - message: >-
                one group for the whole JobSet cannot be combined with dependsOn or InOrder;
                use scheduling.replicatedJobs
              rule: "!has(self.scheduling) || (has(self.scheduling.replicatedJobs) && size(self.scheduling.replicatedJobs) > 0) || ((!has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder') && (!has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn))))"
          status:
            description: What the controller last saw.
            properties:
              attempts:
                description: The first attempt and the latest nine, oldest first, the current one included.
                items:
                  description: >-
                    One run of all the Jobs, from a start or a restart to the next restart or the
                    end.
                  properties:
                    cause:
                      description: One word for what happened, such as `Error`, `OOMKilled` or `Preempted`.
                      type: string
                    changes:
                      description: The latest five changes that left the other Jobs running, oldest first.
                      items:
                        description: A change within an attempt, such as the restart of one Job.
                        properties:
                          cause:
                            description: One word for what happened, such as `Error`, `OOMKilled` or `Preempted`.
                            type: string
                          charged:
                            description: Whether the restart counted towards the restart budget.
                            type: boolean
                          endTime:
                            description: When a suspension ended.
                            format: date-time
                            type: string
                          exitCode:
                            description: >-
                              The exit code of the first container to fail, in the pod with which the
                              incident began.
                            format: int32
                            type: integer
                          job:
                            description: The Job in which the incident began.
                            type: string
                          message:
                            description: >-
                              The pod's termination message, a supervised worker's last lines, or what the
                              kubelet or the scheduler said. It is cut to its last 1 KiB.
                            type: string
                          node:
                            description: The node of the pod with which the incident began.
                            type: string
                          note:
                            description: What was asked for, where no Job failed.
                            type: string
                          pod:
                            description: >-
                              The pod with which the incident began. Unset when the evidence singles out no
                              pod.
                            type: string
                          rank:
                            description: The rank that the others were waiting for, in a hang.
                            format: int64
                            type: integer
                          reason:
                            description: >-
                              A Job's failure reason, `ReadyTimeout`, `Requested`, `Scaled`, or the reason of
                              the JobSet's end.
                            type: string
                          recurs:
                            description: The run has hung on this node before, so the hang counts against the node.
                            type: boolean
                          savedAtStop:
                            description: A checkpoint was completed after the workers had been told to stop.
                            type: boolean
                          time:
                            description: When the change was decided.
                            format: date-time
                            type: string
                          workersKilled:
                            description: >-
                              Whether any supervised worker had to be killed, because it had not stopped
                              within its grace period.
                            type: boolean
                        type: object
                      type: array
                    charged:
                      description: Whether the restart counted towards the restart budget.
                      type: boolean
                    endTime:
                      description: When the attempt ended.
                      format: date-time
                      type: string
                    exitCode:
                      description: >-
                        The exit code of the first container to fail, in the pod with which the
                        incident began.
                      format: int32
                      type: integer
                    firstEpoch:
                      description: The epoch of `firstStep`, if the run's steps begin again in each epoch.
                      format: int64
                      type: integer
                    firstStep:
                      description: The first step that a supervised run told of.
                      format: int64
                      type: integer
                    job:
                      description: The Job in which the incident began.
                      type: string
                    lastEpoch:
                      description: The epoch of `lastStep`, if the run's steps begin again in each epoch.
                      format: int64
                      type: integer
                    lastStep:
                      description: The latest step that a supervised run told of.
                      format: int64
                      type: integer
                    launchTime:
                      description: When the last of the attempt's supervised workers was started.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        The pod's termination message, a supervised worker's last lines, or what the
                        kubelet or the scheduler said. It is cut to its last 1 KiB.
                      type: string
                    node:
                      description: The node of the pod with which the incident began.
                      type: string
                    note:
                      description: What was asked for, where no Job failed.
                      type: string
                    number:
                      description: The value of `status.restarts` during the attempt.
                      format: int32
                      type: integer
                    oldPodsGoneTime:
                      description: >-
                        When the pods of the attempt before had all stopped, if this attempt has new
                        Jobs.
                      format: date-time
                      type: string
                    pod:
                      description: >-
                        The pod with which the incident began. Unset when the evidence singles out no
                        pod.
                      type: string
                    rank:
                      description: The rank that the others were waiting for, in a hang.
                      format: int64
                      type: integer
                    readyTime:
                      description: When the attempt first became `Running`.
                      format: date-time
                      type: string
                    reason:
                      description: >-
                        A Job's failure reason, `ReadyTimeout`, `Requested`, `Scaled`, or the reason of
                        the JobSet's end.
                      type: string
                    recurs:
                      description: The run has hung on this node before, so the hang counts against the node.
                      type: boolean
                    savedAtStop:
                      description: A checkpoint was completed after the workers had been told to stop.
                      type: boolean
                    savedStep:
                      description: The step of the attempt's latest checkpoint.
                      format: int64
                      type: integer
                    secondsRunning:
                      description: >-
                        For how long the run could work, up to the time that `secondsSpent` is counted
                        to.
                      format: int64
                      type: integer
                    startTime:
                      description: When the attempt began.
                      format: date-time
                      type: string
                    stepsFell:
                      description: >-
                        The attempt's steps went back with no epoch to say why, so they are not
                        compared with another attempt's.
                      type: boolean
                    stoppedTime:
                      description: When the last of the attempt's supervised workers had stopped, after its end.
                      format: date-time
                      type: string
                    workersKilled:
                      description: >-
                        Whether any supervised worker had to be killed, because it had not stopped
                        within its grace period.
                      type: boolean
                  required:
                  - number
                  type: object
                type: array
              completionTime:
                description: When the JobSet completed or failed.
                format: date-time
                type: string
              conditions:
                description: "`Completed`, `Failed`, `Suspended`, `RestartingJobSet` and the two of `InOrder`."
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentInPlaceRestartAttempt:
                description: An agent whose attempt equals this starts its worker.
                format: int32
                minimum: 0
                type: integer
              executionAttempts:
                description: >-
                  0 for the first run, and one more for each resume and full restart. It needs
                  the feature gate `ExecutionAttemptsTracking`.
                format: int32
                minimum: 0
                type: integer
              failedJobs:
                description: The Jobs of this attempt that have failed.
                format: int32
                type: integer
              message:
                description: One line on what is awaited or stuck.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              phase:
                description: "`Pending`, `Running`, `Restarting`, `Suspended`, `Completed` or `Failed`."
                type: string
              phaseTransitionTime:
                description: When the phase last changed.
                format: date-time
                type: string
              previousInPlaceRestartAttempt:
                description: An agent whose attempt is at most this restarts its pod in place.
                format: int32
                minimum: 0
                type: integer
              progress:
                description: How far a supervised run has got.
                properties:
                  epoch:
                    description: The epoch of `step`, if the run's steps begin again in each epoch.
                    format: int64
                    type: integer
                  estimatedEndTime:
                    description: When the run will reach `total`, at the pace of this attempt.
                    format: date-time
                    type: string
                  lastProgressTime:
                    description: When the run last made progress.
                    format: date-time
                    type: string
                  metrics:
                    additionalProperties:
                      type: string
                    description: Up to eight of the run's own figures, as it wrote them.
                    type: object
                  notANumberMetric:
                    description: The name of the metric that is NaN or infinite.
                    type: string
                  notANumberSince:
                    description: Since when one of the run's metrics has been NaN or infinite.
                    format: date-time
                    type: string
                  savedEpoch:
                    description: The epoch of `savedStep`, if the run's steps begin again in each epoch.
                    format: int64
                    type: integer
                  savedStep:
                    description: The step of the latest checkpoint.
                    format: int64
                    type: integer
                  savedTime:
                    description: When the latest checkpoint was complete.
                    format: date-time
                    type: string
                  step:
                    description: The latest step, if the run tells its steps.
                    format: int64
                    type: integer
                  total:
                    description: The last step of the run or of its epoch, if the run tells it.
                    format: int64
                    type: integer
                  unsavedSince:
                    description: >-
                      Since when the run's work would be lost at a stop. Unset for a run whose
                      checkpoints cannot be seen.
                    format: date-time
                    type: string
                  updateTime:
                    description: When the progress was written.
                    format: date-time
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              readyJobs:
                description: The Jobs of this attempt that are ready and have not finished.
                format: int32
                type: integer
              reason:
                description: What the message is about, as one word such as `QuotaExceeded`.
                type: string
              recovery:
                description: The clocks and counts behind the recovery options.
                properties:
                  attemptOfJobs:
                    description: >-
                      The attempt that the Jobs were made for, if only their workers have restarted
                      since.
                    format: int32
                    type: integer
                  backoffSince:
                    description: When the latest restart was decided. It is cleared once the Jobs are made.
                    format: date-time
                    type: string
                  backoffUntil:
                    description: Until when new Jobs wait.
                    format: date-time
                    type: string
                  bestEpoch:
                    description: The epoch of `bestStep`, if the run's steps begin again in each epoch.
                    format: int64
                    type: integer
                  bestStep:
                    description: The highest step of any earlier attempt. Restarts are refunded only beyond it.
                    format: int64
                    type: integer
                  countedUntil:
                    description: >-
                      The time up to which `secondsSpent` is counted, where that is after
                      `phaseTransitionTime`.
                    format: date-time
                    type: string
                  defaultOptions:
                    additionalProperties:
                      type: string
                    description: The options in force that came from the controller's defaults.
                    type: object
                  expectsNewPods:
                    description: >-
                      New pods are on their way after a restart or a resume, so the next in-place
                      attempt is no failure.
                    type: boolean
                  failedNodes:
                    description: The latest 64 nodes on which a failure began, oldest first.
                    items:
                      description: A node on which failures began.
                      properties:
                        avoided:
                          description: Whether new Jobs avoid the node.
                          type: boolean
                        failures:
                          description: How many failures began on the node.
                          format: int32
                          type: integer
                        name:
                          description: The node's name.
                          type: string
                      required:
                      - name
                      - failures
                      type: object
                    type: array
                  gangEpoch:
                    description: >-
                      The generation at which the JobSet was created or last suspended. Its PodGroups
                      are named for this.
                    format: int64
                    type: integer
                  healthySince:
                    description: Since when the JobSet has been `Running` with no failure.
                    format: date-time
                    type: string
                  inPlaceRestarts:
                    description: The in-place restarts that count against the budget.
                    format: int32
                    type: integer
                  interrupted:
                    description: >-
                      The JobSet is `Running` but lacks a Job that it needs, so its time counts as
                      recovering.
                    type: boolean
                  keptPods:
                    description: The pods that `jobset-rs/keep-failed-pods` keeps, oldest first.
                    items:
                      description: A pod that caused a restart, and is kept for its log.
                      properties:
                        attempt:
                          description: The number of the attempt in which the pod failed.
                          format: int32
                          type: integer
                        name:
                          description: The pod's name.
                          type: string
                        uid:
                          description: The pod's UID.
                          type: string
                      required:
                      - name
                      - uid
                      - attempt
                      type: object
                    type: array
                  maxRestarts:
                    description: The restart budget in force. Unset when any failure ends the JobSet.
                    format: int32
                    type: integer
                  restartToken:
                    description: >-
                      The last value of `jobset-rs/restart` that was seen. A long one is kept as a
                      digest.
                    type: string
                  restartsInARow:
                    description: The restarts after failures with no healthy running between them.
                    format: int32
                    type: integer
                  returnsAdmission:
                    description: >-
                      A restart runs succeeded Jobs again, so Kueue's admission must be given back
                      before any Job is made.
                    type: boolean
                  scaledInPlace:
                    description: "`replicas` has changed during this attempt, so its Jobs differ in the totals that they carry."
                    type: boolean
                  stopWaitsSince:
                    description: >-
                      Since when an edit, a change of `replicas` or a requested restart has waited
                      for a checkpoint.
                    format: date-time
                    type: string
                  suspectNodes:
                    description: The nodes that other JobSets have failed on, which new Jobs avoid.
                    items:
                      type: string
                    type: array
                  unhealthyNodes:
                    description: >-
                      The nodes that were unhealthy when Jobs were last made, and that those Jobs
                      keep off.
                    items:
                      type: string
                    type: array
                  usesDisruptionBudget:
                    description: >-
                      The JobSet may have a PodDisruptionBudget, which must be looked after whatever
                      its options are now.
                    type: boolean
                type: object
                x-kubernetes-map-type: atomic
              replicatedJobsStatus:
                description: The state of each ReplicatedJob, in the spec's order.
                items:
                  description: The Jobs of one ReplicatedJob, in the current attempt.
                  properties:
                    active:
                      description: Unfinished Jobs with a pending or running pod.
                      format: int32
                      type: integer
                    chargedRestarts:
                      description: The restarts that this ReplicatedJob's failures have been charged.
                      format: int32
                      type: integer
                    failed:
                      description: Jobs that have failed.
                      format: int32
                      type: integer
                    fieldDigests:
                      description: "Under `jobset-rs/on-edit`: digests of the template's main fields, which tell what an edit has changed."
                      type: string
                    jobRestarts:
                      description: How often each Job has restarted alone, by index.
                      items:
                        format: int32
                        type: integer
                      maxItems: 1024
                      type: array
                    jobRestartsCountTowardsMax:
                      description: How many of each Job's own restarts count against `maxRestarts`, by index.
                      items:
                        format: int32
                        type: integer
                      maxItems: 1024
                      type: array
                    name:
                      description: The ReplicatedJob's name.
                      type: string
                    pendingSince:
                      description: Since when the ReplicatedJob has lacked ready Jobs, leaving out a back-off.
                      format: date-time
                      type: string
                    phase:
                      description: "`Waiting`, `Pending`, `Running`, `Suspended`, `Completed`, `Failed` or `Stopped`."
                      type: string
                    ready:
                      description: Unfinished Jobs whose pods are all ready or have succeeded.
                      format: int32
                      type: integer
                    readyDeadline:
                      description: When `jobset-rs/ready-timeout` runs out.
                      format: date-time
                      type: string
                    recovering:
                      description: >-
                        The ReplicatedJob was released before the last restart, and has yet to be
                        `Running` or `Completed` again.
                      type: boolean
                    replacements:
                      description: The Jobs of this attempt that have been made again on their own, by index.
                      items:
                        description: The latest time that one Job was made again on its own.
                        properties:
                          charged:
                            description: Whether the restart counted towards the restart budget.
                            type: boolean
                          inARow:
                            description: How often this Job has been replaced with no healthy running in between.
                            format: int32
                            type: integer
                          index:
                            description: The Job's index.
                            format: int32
                            type: integer
                          time:
                            description: When the change was decided.
                            format: date-time
                            type: string
                        required:
                        - index
                        - inARow
                        - charged
                        type: object
                      type: array
                    replicas:
                      description: The `replicas` that is in effect.
                      format: int32
                      type: integer
                    succeeded:
                      description: Jobs that have succeeded.
                      format: int32
                      type: integer
                    succeededIndexes:
                      description: >-
                        Which Jobs have succeeded, such as `0-3,7`, so that one that is deleted does
                        not run again.
                      type: string
                    succeededPods:
                      description: "While the JobSet is suspended: how many pods of each unfinished Job had succeeded by then, by index."
                      items:
                        format: int32
                        type: integer
                      type: array
                    suspended:
                      description: Unfinished Jobs that are suspended.
                      format: int32
                      type: integer
                    templateDigest:
                      description: A digest of the template that the Jobs were made from.
                      type: string
                    workerRestarts:
                      description: >-
                        How many restarts of its workers alone each Job has had since it was last made
                        again on its own, by index.
                      items:
                        format: int32
                        type: integer
                      maxItems: 1024
                      type: array
                  required:
                  - name
                  - ready
                  - succeeded
                  - failed
                  - active
                  - suspended
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              restarts:
                description: How often the whole JobSet has restarted.
                format: int32
                type: integer
              restartsCountTowardsMax:
                description: How many of the whole JobSet's restarts count against `maxRestarts`.
                format: int32
                type: integer
              secondsSpent:
                description: >-
                  The time spent in each phase, up to `phaseTransitionTime` or
                  `recovery.countedUntil`.
                properties:
                  queued:
                    description: Seconds in the phase `Suspended`.
                    format: int64
                    type: integer
                  recovering:
                    description: >-
                      Seconds in the phase `Restarting`, or `Running` without a Job that the run
                      needs.
                    format: int64
                    type: integer
                  running:
                    description: Seconds in the phase `Running`, with every Job ready that the run needs.
                    format: int64
                    type: integer
                  starting:
                    description: Seconds in the phase `Pending`.
                    format: int64
                    type: integer
                required:
                - queued
                - starting
                - running
                - recovering
                type: object
                x-kubernetes-map-type: atomic
              stacks:
                description: >-
                  Where the ranks of a supervised run are, for as long as it is silent. The
                  largest group comes first.
                items:
                  description: The ranks of a silent run that are at the same place in their Python code.
                  properties:
                    count:
                      description: How many ranks are in the group.
                      format: int64
                      type: integer
                    node:
                      description: The rank's node, if the group has only one.
                      type: string
                    place:
                      description: >-
                        The ranks' innermost function, with the innermost file and line of the run's
                        own code.
                      type: string
                    pod:
                      description: The rank's pod, if the group has only one.
                      type: string
                    ranks:
                      description: The ranks' numbers, such as `0-516,518-1023`. A long list is cut short.
                      type: string
                    standsOut:
                      description: The group is one rank, and the others wait for it.
                      type: boolean
                  required:
                  - count
                  - ranks
                  type: object
                type: array
              startTime:
                description: When the JobSet last started, resumed or restarted. Unset while it is suspended.
                format: date-time
                type: string
              succeededJobs:
                description: The Jobs of this attempt that have succeeded.
                format: int32
                type: integer
              terminalState:
                description: "`Completed` or `Failed`, once the JobSet has ended."
                type: string
              totalJobs:
                description: The sum of `replicas`, waiting ReplicatedJobs included.
                format: int32
                type: integer
            type: object
        type: object
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
