global:
  scrape_interval: 5s

scrape_configs:
  - job_name: posewire
    dns_sd_configs:
      - names: [replica]
        type: A
        port: 8000
        refresh_interval: 10s
