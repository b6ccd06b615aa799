function slurm_job_submit(job)
  if job.wckey == "unfunded" then
    slurm.log_user("\27[31mThis project has no allocation.\27[0m\nWrite to the help desk.")
    return slurm.ERROR
  end
  if job.qos == "urgent" then
    slurm.log_user("Urgent work needs a ticket.")
    return 2048
  end
  if job.partition == nil and (job.tres_per_node or ""):find("gpu") then
    job.partition = "gpu"
    slurm.log_user("Your job was sent to partition gpu.")
  end
  return slurm.SUCCESS
end

function slurm_job_modify()
  return slurm.SUCCESS
end
