# With no argument, the image has a build for Debian 13's Slurm and one for Debian testing's.
# With BASE_IMAGE, any Debian or Ubuntu image, it has one: for the Slurm that this image has, or else
# for the distribution's.
ARG BASE_IMAGE=
# For a base that lacks Slurm's headers: an image of the same system and Slurm that has them.
ARG BUILD_IMAGE=${BASE_IMAGE}

FROM ${BASE_IMAGE:-debian:forky-slim} AS newer
ARG BASE_IMAGE
USER root
COPY packaging/install-dependencies /usr/local/sbin/
RUN mkdir /newer && if [ -z "$BASE_IMAGE" ]; then install-dependencies gather /newer; fi

FROM ${BUILD_IMAGE:-debian:13-slim} AS build
USER root
COPY packaging/install-dependencies packaging/build-dependencies /usr/local/sbin/
RUN install-dependencies build
COPY --from=newer /newer /newer
COPY packaging/build-image /usr/local/sbin/
COPY CMakeLists.txt LICENSE /src/
COPY cmake /src/cmake
COPY bridge /src/bridge
COPY issuer /src/issuer
COPY scheduler /src/scheduler
COPY webhook /src/webhook
COPY agent /src/agent
COPY cli /src/cli
COPY launcher /src/launcher
ARG CCACHE_DIR=/ccache
ARG WERROR=OFF
WORKDIR /src
RUN --mount=type=cache,id=berth-ccache,target=/ccache build-image /newer /image

FROM ${BASE_IMAGE:-debian:13-slim}
USER root
COPY packaging/install-dependencies /usr/local/sbin/
RUN install-dependencies slurm
COPY --from=build /image /
RUN install-dependencies packages /usr/share/berth/packages/*.deb && install-dependencies check
ENTRYPOINT ["berth-scheduler"]
CMD []
