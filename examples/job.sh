#!/bin/bash
#SBATCH --nodes=2
export UCX_TLS=tcp,self
srun ./app
