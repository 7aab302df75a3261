{{- if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "lingdrift.name" . }}
  labels: {{- include "lingdrift.labels" . | nindent 4 }}
stringData:
  redisUrl: {{ required "Set redisUrl, or existingSecret." .Values.redisUrl | quote }}
  writeKey: {{ required "Set writeKey, or existingSecret." .Values.writeKey | quote }}
  readKey: {{ required "Set readKey, or existingSecret." .Values.readKey | quote }}
  {{- with .Values.kserveKey }}
  kserveKey: {{ quote . }}
  {{- end }}
{{- end }}
