#!/bin/sh
# Builds what the deployment tests run in. A part is built again only when its pins have changed.
set -eu
cd "$(dirname "$0")/../.."
pins=tests/deployment/requirements
export PIP_DISABLE_PIP_VERSION_CHECK=1

# environment FOLDER REQUIREMENTS VERSIONS [PIP OPTION...]
environment() {
    folder=$1 requirements=$2 versions=$3
    shift 3
    wanted=$(cat "$requirements" "$versions" && .venv/bin/python --version)
    if [ "$wanted" != "$(cat "$folder/built-from" 2>/dev/null)" ]; then
        echo "building $folder"
        .venv/bin/python -m venv --clear "$folder"
        "$folder/bin/python" -m pip install --quiet -r "$requirements" -c "$versions" "$@"
        printf '%s\n' "$wanted" >"$folder/built-from"
    fi
}

# What TF Serving is built from, without this package. Little of it is ever imported, so it is not compiled.
environment .venv-tf220 $pins/tensorflow-2.20.txt $pins/tensorflow-2.20.txt --no-compile
environment .venv-openvino $pins/openvino.txt $pins/openvino.txt --no-deps

# The documented install without TensorFlow. The wheel is built from a copy, as setuptools would leave a
# build folder here, and from there put files that have since been deleted into later builds.
environment .venv-light serving/requirements.txt $pins/light.txt
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R keras_s2s setup.cfg pyproject.toml README.md LICENSE "$copy"
mkdir "$copy/saved_models" && cp -R saved_models/en-fr "$copy/saved_models"
.venv-light/bin/python -m pip install --quiet --no-deps --force-reinstall "$copy"

cpp=.venv-onnxruntime-cpp wanted='onnxruntime-cpp=1.24.2=*_cpu'
if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed, so the C++ client will not be tested" >&2
elif [ "$wanted" != "$(cat $cpp/built-from 2>/dev/null)" ]; then
    echo "building $cpp"
    rm -rf $cpp
    micromamba create --quiet --yes --prefix "$PWD/$cpp" --override-channels --channel conda-forge "$wanted"
    echo "$wanted" >$cpp/built-from
fi

if ! command -v npm >/dev/null; then
    echo "npm is not installed, so the Node client will not be tested" >&2
elif ! cmp -s $pins/package-lock.json $pins/node_modules/built-from; then
    echo "building $pins/node_modules"
    (cd $pins && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/built-from)
fi
