apiVersion: v2
name: deputy
description: A self-hosted runtime for AI agents that act as the signed-in user, and never as more
type: application
version: 0.1.0
appVersion: 0.1.0
