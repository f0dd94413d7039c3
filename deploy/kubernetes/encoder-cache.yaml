# The Hugging Face cache, so that a training does not download its encoders again.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: standin-encoders
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
