{{ include "lingdrift.deployment" (list . "worker") }}
          command:
            - lingdrift-worker
            - score
            - --device={{ ternary "cuda" "cpu" .Values.worker.gpu }}
            - --metrics-host=0.0.0.0
            - --metrics-port={{ .Values.worker.metricsPort }}
          ports:
            - {name: metrics, containerPort: {{ .Values.worker.metricsPort }}}
          startupProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            tcpSocket: {port: metrics}
            failureThreshold: 6
