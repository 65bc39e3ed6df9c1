# How far do judges agree with people? On CRSArena-Eval's labels, with no key and no large model.
name: crsarena
dataset: {format: crsarena}

judges:
  face-relevance: {scores: &run "pinned:face/face_run.json", aspect: relevance}
  face-interestingness: {scores: *run, aspect: interestingness}
  face-understanding: {scores: *run, aspect: understanding}
  face-task_completion: {scores: *run, aspect: task_completion}
  face-efficiency: {scores: *run, aspect: efficiency}
  face-interest_arousal: {scores: *run, aspect: interest_arousal}
  face-overall: {scores: *run, aspect: overall}
  # Each system is scored by a judge that has learnt only from the others.
  small-relevance: {class: &small "crs_assets.judges.small:SmallJudge", aspect: relevance}
  small-interestingness: {class: *small, aspect: interestingness}
  small-understanding: {class: *small, aspect: understanding, options: &real {reactions: true}}
  small-task_completion: {class: *small, aspect: task_completion, options: *real}
  small-efficiency: {class: *small, aspect: efficiency, options: *real}
  small-interest_arousal: {class: *small, aspect: interest_arousal, options: *real}
  small-overall: {class: *small, aspect: overall, options: *real}
  # As it grades simulated conversations: by the replies alone.
  small-overall-no-reactions: {class: *small, aspect: overall}

# Joko and Hasibi (SIGIR 2026), as meta_eval_interface/baselines.json in their repository has them.
published:
  cases: 467
  figures:
    - table: judge_agreement
      metrics: [pearson]
      tolerance: 0.0005
      rows:
        - [face-relevance, redial, 0.549]
        - [face-relevance, opendialkg, 0.543]
        - [face-interestingness, redial, 0.443]
        - [face-interestingness, opendialkg, 0.471]
        - [face-understanding, redial, 0.650]
        - [face-understanding, opendialkg, 0.719]
        - [face-task_completion, redial, 0.570]
        - [face-task_completion, opendialkg, 0.593]
        - [face-efficiency, redial, 0.484]
        - [face-efficiency, opendialkg, 0.518]
        - [face-interest_arousal, redial, 0.447]
        - [face-interest_arousal, opendialkg, 0.449]
        - [face-overall, redial, 0.712]
        - [face-overall, opendialkg, 0.766]
