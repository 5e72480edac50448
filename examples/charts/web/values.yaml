image: registry.example.com/web:1
port: 8080
