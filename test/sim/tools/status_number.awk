# Prints the number of the status NAME of FAMILY in tables/statuses.txt, in the old numbering if OLD is 1.

function short(text) {
    text = toupper(text)
    sub(/^(CUDA_?ERROR|CUBLAS_STATUS|CUDNN_STATUS|NVML_ERROR|NCCL)/, "", text)
    gsub(/_/, "", text)
    return text
}

$1 == family && name != "-" && (short($4) == short(name) || short($5) == short(name)) {
    print old ? $3 : $2
    exit
}
