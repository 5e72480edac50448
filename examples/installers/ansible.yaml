# Ansible's kubernetes.core.k8s module, from `pip install ansible kubernetes`.
version: 1
name: ansible
show-version: ansible --version
install: |
  for file in "$FOLDER"/*.yaml; do
    ansible localhost --module-name kubernetes.core.k8s --args "src='$file'"
  done
uninstall: |
  for file in "$FOLDER"/*.yaml; do
    ansible localhost --module-name kubernetes.core.k8s --args "src='$file' state=absent"
  done
