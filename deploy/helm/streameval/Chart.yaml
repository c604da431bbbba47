apiVersion: v2
name: streameval
description: Live precision, recall and F-scores for production classifiers, from Kafka to Prometheus
type: application
version: 0.3.0
appVersion: 0.3.0
