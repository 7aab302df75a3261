apiVersion: v2
name: lingdrift
description: Label-free accuracy and drift monitoring for text models
type: application
version: 0.1.0
appVersion: "0.1.0"
