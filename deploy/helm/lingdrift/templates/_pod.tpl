{{/* A release named lingdrift gives a Service named lingdrift. */}}
{{- define "lingdrift.name" -}}
{{- ternary .Release.Name (printf "%s-lingdrift" .Release.Name) (contains "lingdrift" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "lingdrift.secret" -}}
{{- .Values.existingSecret | default (include "lingdrift.name" .) -}}
{{- end -}}

{{- define "lingdrift.labels" -}}
app.kubernetes.io/name: lingdrift
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The rest take a list: the chart's root, then "api" or "worker". */}}
{{- define "lingdrift.selector" -}}
{{ include "lingdrift.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* A Deployment, up to and including the variables that both kinds of container have. */}}
{{- define "lingdrift.deployment" -}}
{{- $root := first . -}}
{{- $values := $root.Values -}}
{{- $own := index $values (last .) -}}
{{- $resources := deepCopy $own.resources -}}
{{- $_ := required "Set profiles to the volume that holds them." (keys $values.profiles | join "") -}}
{{- if $own.gpu -}}
{{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" 1)) -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "lingdrift.name" $root }}-{{ last . }}
  labels: {{- include "lingdrift.selector" . | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  {{- if $own.gpu }}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}  # a new pod would wait for ever for the old one's card
  {{- end }}
  selector:
    matchLabels: {{- include "lingdrift.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lingdrift.selector" . | nindent 8 }}
      annotations:
        checksum/secret: {{ include (print $root.Template.BasePath "/secret.yaml") $root | sha256sum | quote }}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      imagePullSecrets: {{ toJson $values.image.pullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {{ merge (dict "name" "profiles") $values.profiles | toJson }}
      containers:
        - name: {{ last . }}
          image: "{{ $values.image.repository }}:{{ $own.imageTag | default $values.image.tag }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          resources: {{ toJson $resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: profiles, mountPath: /profiles, readOnly: true}
          env:
            - {name: LINGDRIFT_PROFILES, value: /profiles}
            - name: LINGDRIFT_STORE
              valueFrom:
                secretKeyRef: {name: {{ include "lingdrift.secret" $root }}, key: redisUrl}
            {{- range $name, $value := mergeOverwrite (deepCopy $values.env) $own.env }}
            {{- /* As JSON, since Helm would print 1000000 as 1e+06. */}}
            - {name: {{ $name }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}}
            {{- end }}
{{- end -}}
