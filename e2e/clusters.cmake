# Each cluster is one test of CTest's. cmake/DevTests.cmake explains the form. One that names no
# release has the host's own, and with --plain it is otherwise the same on any host.

# Each behaviour once. These run in CI, so prefer a further step to a further cluster.

# The webhook would keep bad pods from the scheduler.
berth_cluster(lifecycle 400 "--no-webhook --slurm 24.11"
              "lifecycle -Many*" "gangs Frameworks.*:Segments.*" "placement MappingByInstance.*")
set(batch_differences
    "EndingTest.Sacct*:EndingTest.APreemptor*:*.TheGuard*:*.OnlyABatch*:*Prolog*")
berth_cluster(batch 90 "--plain --no-webhook --no-guard"
              "lifecycle ${batch_differences}" "gangs Shapes.*HeadsComponent*")
# A short KillWait keeps the hard endings short.
set(faulty "--plain --no-webhook --slurm-conf KillWait=12")
berth_cluster(restarts 300 "--slurm 24.11 ${faulty}"
              "faults Restarts.*:Failover.*:Observe.*:HoldEndpoint.*:SiteRules.*:UnableLeader.*")
berth_cluster(outages 320 "--slurm 24.11 ${faulty}" "faults *Outage*:Load.*:HardEndings.*")
set(placing "gangs Gangs.*:Grants.*:Groups.*:Shapes.AHead*:Followers.*"
            "placement Filters.*:Volumes.*:Gpus.*:NodeState.*:Mapping.*")
berth_cluster(placement 300 "--slurm 24.11 --plain --no-webhook" ${placing})
set(too_old)
if(BERTH_HOST_SLURM STREQUAL 22.05)
  set(too_old "gangs SegmentsOn2205.*")
endif()
berth_cluster(cloud 60 "--plain --no-webhook --cloud-node" ${too_old} "placement Cloud.*")
berth_cluster(webhook 480 "--plain" operations dev "reconfigure e2e/webhook/config.yaml" webhook cli)
# The shortest time limit is a minute, and so is the guard's wait for a Berth that is down.
set(pooling "--config e2e/pools/config.yaml")
set(serving "reconfigure e2e/services/config.yaml" services)
berth_cluster(sandboxes 250 "--slurm 24.11 ${pooling}"
              "pools -*TimeLimit*:*BerthIsDown" credentials ${serving})
set(dra "--dra --config e2e/gpus/config.yaml")
berth_cluster(gpus 180 "--slurm 24.11 ${dra}" gpus)
berth_cluster(confinement 130 "--slurm 24.11 --agent --real-cpus" confinement)
berth_cluster(external 250 "--slurm 26.05 --external-nodes --dra" external)
# Each site is a folder of e2e/sites. Berth has its default configuration on all of them.
set(slinky "sites MainJob.*:Slinky.*:Manifests.*")
set(sunk "sites MainJob.*:Sunk.*")
set(university "sites MainJob.*:University.*")
berth_cluster(slinky 80 "--slurm 24.11 --site slinky" ${slinky})
berth_cluster(sunk 50 "--slurm 24.11 --site sunk" ${sunk})
berth_cluster(university 50 "--plain --site university" ${university})

# The other releases, the other kind of placeholder, and what takes long.
set(BERTH_EXTENT slow)

berth_cluster(lifecycle-host 500 "--plain --no-webhook"
              "lifecycle -Many*" "gangs Shapes.*" "placement Differential.*")
berth_cluster(placement-host 500 "--plain --no-webhook" ${placing})
berth_cluster(faults-host 600 "${faulty}" "faults -BatchScripts.*")
berth_cluster(batch-host 500 "--plain --no-webhook --no-guard"
              "lifecycle -Many*:${batch_differences}" "gangs Gangs.*:Shapes.*")
berth_cluster(batch-24.11 500 "--no-webhook --slurm 24.11 --no-guard"
              "lifecycle -Many*" "gangs Shapes.*" "faults SiteRules.*")
berth_cluster(lifecycle-26.05 800 "--no-webhook --slurm 26.05"
              "lifecycle -Many*" "gangs -SegmentsOn2205.*" "faults SiteRules.*")
berth_cluster(batch-26.05 700 "--no-webhook --slurm 26.05 --no-guard"
              "lifecycle -Many*" "gangs Gangs.*:Shapes.*:Frameworks.*:Grants.*")
# A thousand users, who have no accounts.
berth_cluster(many-users 200 "--no-webhook --slurm 24.11 --slurm-conf AccountingStorageEnforce="
              "lifecycle Many*")
berth_cluster(batch-faults 300 "${faulty} --no-guard"
              "faults Restarts.Settles*:HardEndings.*:BatchScripts.*")
berth_cluster(chaos 200 "${faulty}" chaos)
berth_cluster(webhook-26.05 200 "--slurm 26.05" "operations Accounting.*"
              "reconfigure e2e/webhook/config.yaml" "cli Why.*:Reports.Queue*:Running.WaitsThrough*")
berth_cluster(sandboxes-host 700 "--plain ${pooling}" pools credentials ${serving})
berth_cluster(sandboxes-26.05 700 "--slurm 26.05 ${pooling}" pools credentials ${serving})
berth_cluster(sandboxes-batch 600 "--slurm 24.11 --no-guard ${pooling}" "pools -Inside.*" ${serving})
# It fetches Spark, which is 500 MB.
berth_cluster(spark 300 "--slurm 24.11" spark "reconfigure e2e/pools/config.yaml" "pools *BerthIsDown")
berth_cluster(gpus-batch 150 "${dra} --no-guard" "gpus Dra.*-*.AGang*")
berth_cluster(gpus-26.05 150 "--slurm 26.05 ${dra}" "gpus Dra.*")
berth_cluster(gpu-gangs 200 "--slurm 24.11 ${dra}" "gangs Frameworks.*:Shapes.*")
berth_cluster(confinement-host 130 "--agent --real-cpus" confinement)
berth_cluster(confinement-26.05 130 "--slurm 26.05 --agent --real-cpus" confinement)
berth_cluster(external-batch 300 "--slurm 26.05 --external-nodes --no-guard" "external -*.*ExactGpus*")
foreach(site slinky sunk university)
  berth_cluster(${site}-26.05 80 "--slurm 26.05 --site ${site}" ${${site}})
endforeach()

# These compile Berth again: in the image, from a clone, or as it was in earlier releases.
set(BERTH_EXTENT builds)

berth_cluster(helm-24.11 900 "--helm --agent --slurm 24.11" "helm Helm.*")
berth_cluster(helm-26.05 900 "--helm --slurm 26.05" "helm Helm.*")
berth_cluster(helm-upgrade 200 "--helm --slurm 24.11" "helm Releases.*")
berth_cluster(manual 900 "--helm --no-scheduler --no-guard --slurm 24.11 --dra --agent" "manual Manual.*")
berth_cluster(manual-external 300 "--helm --no-scheduler --no-guard --slurm 26.05 --plain --external-nodes"
              "manual Manual.Install:Manual.Access:Manual.Credentials:Manual.Sandboxes:ExternalManual.*")
berth_cluster(clone 600 "--plain" clone)
berth_cluster(upgrade 400 "--plain --no-webhook" upgrade)
berth_cluster(upgrade-batch 400 "--plain --no-webhook --no-guard" upgrade)
