apiVersion: batch/v1
kind: CronJob
metadata:
  name: standin-train
spec:
  schedule: 0 3 * * *
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 21600
      podFailurePolicy:
        rules:
          # The model failed its checks, and the same data would fail them again.
          - action: FailJob
            onExitCodes: {containerName: train, operator: In, values: [3]}
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
      template:
        metadata:
          labels: {app.kubernetes.io/component: trainer}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: train
              image: standin-trainer-gpu
              args: [train]
              env:
                - name: DATABASE_URL
                  valueFrom: {secretKeyRef: {name: standin, key: DATABASE_URL}}
                # Not `auto`, which would hide a broken driver behind a slow training.
                - {name: STANDIN_DEVICE, value: cuda}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {memory: 32Gi, nvidia.com/gpu: 1}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                readOnlyRootFilesystem: true
              volumeMounts:
                - {name: encoders, mountPath: /cache}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: encoders
              persistentVolumeClaim: {claimName: standin-encoders}
            - name: scratch
              emptyDir: {}
