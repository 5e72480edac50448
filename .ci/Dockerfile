# Shakedown for a machine that is not Linux. Its context holds the static binary.
ARG BASE
FROM ${BASE}
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates curl git make \
  && rm -rf /var/lib/apt/lists/* \
  && git config --system safe.directory /src
COPY shakedown /usr/local/bin/
ENV SHAKEDOWN_CACHE_DIR=/cache
WORKDIR /src
ENTRYPOINT ["shakedown"]
