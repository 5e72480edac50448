#!/bin/sh
# What the image of the Job would do.
kubectl create configmap "$1"
