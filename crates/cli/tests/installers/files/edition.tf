# An upgrade changes this.

variable "edition" {
  default = 2
}

output "edition" {
  value = var.edition
}
