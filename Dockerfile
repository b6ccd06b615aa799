# libslurm must suit the cluster, so the base is an argument: any Debian or Ubuntu image. Berth uses
# the Slurm that the image has, or else the distribution's.
ARG BASE_IMAGE=debian:13-slim
# For a base that lacks Slurm's headers: an image of the same system and Slurm that has them.
ARG BUILD_IMAGE=${BASE_IMAGE}

FROM ${BUILD_IMAGE} AS build
USER root
COPY packaging/install-dependencies packaging/build-dependencies /usr/local/sbin/
RUN install-dependencies build
COPY CMakeLists.txt LICENSE /src/
COPY cmake /src/cmake
COPY bridge /src/bridge
COPY issuer /src/issuer
COPY scheduler /src/scheduler
COPY webhook /src/webhook
COPY agent /src/agent
COPY cli /src/cli
ARG CCACHE_DIR=/ccache
ARG WERROR=OFF
WORKDIR /src
RUN --mount=type=cache,id=berth-ccache,target=/ccache \
    cmake -B build -G Ninja -DBERTH_TESTS=OFF "-DBERTH_WERROR=$WERROR" && \
    CCACHE_BASEDIR=/src CCACHE_NOHASHDIR=1 ninja -C build -j "$(nproc)" package

FROM ${BASE_IMAGE}
USER root
COPY packaging/install-dependencies /usr/local/sbin/
RUN install-dependencies slurm
COPY --from=build /src/build/packages/*.deb /usr/share/berth/packages/
RUN install-dependencies packages /usr/share/berth/packages/*.deb && berth-scheduler --version
ENTRYPOINT ["berth-scheduler"]
CMD []
