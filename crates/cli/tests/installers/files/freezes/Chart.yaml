apiVersion: v2
name: freezes
version: 1.0.0
