from etl_pipeline.cli import main

main(prog_name="etl-pipeline")
